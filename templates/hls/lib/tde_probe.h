// In simulation with -DTDE_TRACE, and $TDE_TRACE set to a folder, writes codes to NAME.txt there.
#ifndef TDE_PROBE_H
#define TDE_PROBE_H

#ifndef TDE_TRACE
#define TDE_PROBE(stream)
#else
#define TDE_PROBE(stream) tde::probe(#stream, stream)

#include <cstdlib>
#include <fstream>
#include <string>

#include "tde_types.h"

namespace tde {

inline std::ofstream trace_file(const std::string& name) {
  const char* folder = std::getenv("TDE_TRACE");
  return folder ? std::ofstream(folder + ("/" + name + ".txt"), std::ios::app) : std::ofstream();
}

// C simulation runs the kernels in turn, so a stream holds its whole frame after its writer.
template <class T>
void probe(const char* name, hls::stream<T>& stream) {
  std::ofstream file = trace_file(name);
  if (!file.is_open()) return;
  for (auto words = stream.size(); words > 0; --words) {
    const T word = stream.read();
    for (const auto& item : word.items) file << item.to_int64() << '\n';
    stream.write(word);
  }
}

template <class Table>
void dump(const char* name, const Table& table) {
  std::ofstream file = trace_file(name);
  if (!file.is_open()) return;
  for (const auto& row : table) {
    for (const long long entry : row) file << entry << '\n';
  }
}

}  // namespace tde
#endif

#endif  // TDE_PROBE_H
