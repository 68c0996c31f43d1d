// Runs the kernel on a file of input beats. Files hold TDATA as a DMA engine would see it.
//
//   testbench                  checks input.bin against expected.bin, as Vitis runs it
//   testbench INPUT OUTPUT     writes the results of INPUT to OUTPUT
//   testbench INPUT OUTPUT PIECES
//                              with --reloadable: first commits the image in PIECES. Either form
//                              prints the saturation counters
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "kernel.h"

namespace {

void send_frame(const std::vector<char>& frame, hls::stream<InputBeat>& x) {
  for (int word = 0; word < INPUT_BEATS; ++word) {
    InputBeat beat;
    for (int byte = 0; byte < INPUT_BEAT_BYTES; ++byte) {
      const unsigned char value = frame[word * INPUT_BEAT_BYTES + byte];
      beat.data.range(8 * byte + 7, 8 * byte) = value;
    }
    beat.keep = -1;
    beat.strb = -1;
    beat.last = word == INPUT_BEATS - 1;
    x.write(beat);
  }
}

// Empty if the result's framing is wrong.
std::string take_result(hls::stream<OutputBeat>& y) {
  std::string bytes;
  for (int word = 0; word < OUTPUT_BEATS; ++word) {
    if (y.empty()) return "";
    OutputBeat beat = y.read();
    if (beat.last != (word == OUTPUT_BEATS - 1)) return "";
    for (int byte = 0; byte < OUTPUT_BEAT_BYTES; ++byte) {
      bytes.push_back(static_cast<char>(beat.data.range(8 * byte + 7, 8 * byte).to_uint()));
    }
  }
  return bytes;
}

#ifdef TDE_RELOADABLE
std::uint32_t design_id, commit, applied, saturations[SATURATION_COUNTERS];
std::uint16_t tables[TABLE_PIECES];
#endif

int fail(const std::string& message) {
  std::cerr << "error: " << message << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const bool checks = argc < 3;
  std::ifstream input(checks ? "input.bin" : argv[1], std::ios::binary);
  std::fstream results(checks ? "expected.bin" : argv[2],
                       std::ios::binary | (checks ? std::ios::in : std::ios::out));
  if (!input || !results) return fail("cannot open the files of beats");
#ifdef TDE_TRACE
  dump_tables();
#endif
#ifdef TDE_RELOADABLE
  if (argc > 3) {
    std::ifstream image(argv[3], std::ios::binary);
    if (!image.read(reinterpret_cast<char*>(tables), sizeof tables)) return fail("short image");
    commit = 1;
  }
#endif

  hls::stream<InputBeat> x;
  hls::stream<OutputBeat> y;
  std::vector<char> frame(INPUT_BEATS * INPUT_BEAT_BYTES);
  int frames = 0;
  for (; input.read(frame.data(), frame.size()); ++frames) {
    send_frame(frame, x);
#ifdef TDE_RELOADABLE
    TOP(x, y, &design_id, &commit, &applied, saturations, tables);
    if (applied != commit) return fail("the commit was not applied");
#else
    TOP(x, y);
#endif
    const std::string result = take_result(y);
    if (result.empty() || !x.empty() || !y.empty()) {
      return fail("wrong framing in result " + std::to_string(frames));
    }
    if (checks) {
      std::string expected(result.size(), '\0');
      if (!results.read(&expected[0], expected.size()) || result != expected) {
        return fail("result " + std::to_string(frames) + " differs from the golden model's");
      }
    } else if (!results.write(result.data(), result.size())) {
      return fail("cannot write the results");
    }
  }
  if (frames == 0) return fail("the input holds no frame");
  std::cout << frames << (checks ? " results equal the golden model's\n" : " results written\n");
#ifdef TDE_RELOADABLE
  for (const std::uint32_t count : saturations) std::cout << count << ' ';
  std::cout << '\n';
#endif
  return 0;
}
