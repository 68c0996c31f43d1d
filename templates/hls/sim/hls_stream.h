// Stands in for the Vitis header of this name. Reading an empty stream, or leaving a word in one,
// would hang the hardware, so here it ends the simulation with an error.
#ifndef TDE_HLS_STREAM_H
#define TDE_HLS_STREAM_H

#include <cstddef>
#include <cstdio>
#include <cstdlib>

namespace hls {

inline void require(bool holds, const char* fault) {
  if (holds) return;
  std::fprintf(stderr, "error: %s\n", fault);
  std::exit(1);
}

// A linked list, as a standard container for each word type would double g++'s time.
template <class T>
class stream {
 public:
  stream() = default;
  stream(const stream&) = delete;
  ~stream() { require(count_ == 0, "a stream still holds words after its frame"); }

  bool empty() const { return count_ == 0; }
  std::size_t size() const { return count_; }

  void write(const T& word) {
    Node* node = new Node{word, nullptr};
    (count_++ == 0 ? first_ : last_->next) = node;
    last_ = node;
  }

  T read() {
    require(count_-- > 0, "a kernel reads an empty stream");
    const Node node = *first_;
    delete first_;
    first_ = node.next;
    return node.word;
  }

  // The kernels run in turn, so a word that is not here now will never come.
  bool read_nb(T& word) {
    word = read();
    return true;
  }

 private:
  struct Node {
    T word;
    Node* next;
  };
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace hls

#endif  // TDE_HLS_STREAM_H
