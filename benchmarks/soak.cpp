// Misuses a kernel: random stalls on both ports, noise on an idle bus, and resets at any cycle.
//
//   soak PLAN LOG INPUT_BEATS OUTPUT_BEATS PATIENCE
//
// PLAN holds frames of any length: an int32 count of beats, then the beats. For each stretch between
// two resets, LOG gets four int32 (its first frame, frames begun, results, whether it was drained),
// then its results. A frame that a reset cuts is not sent again.
#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "Vtop.h"
#include "verilated.h"

int fail(const std::string& message, int frame) {
  std::cerr << "error: " << message << ", at frame " << frame << '\n';
  return 1;
}

int main(int argc, char** argv) {
  VerilatedContext context;
  context.commandArgs(argc, argv);
  Vtop top(&context);
  constexpr size_t IN = sizeof top.x_TDATA, OUT = sizeof top.y_TDATA;
  const int64_t input_beats = std::stoll(argv[3]), output_beats = std::stoll(argv[4]);
  const int64_t patience = std::stoll(argv[5]);

  std::vector<std::string> frames;
  std::ifstream plan(argv[1], std::ios::binary);
  for (int32_t beats; plan.read(reinterpret_cast<char*>(&beats), 4);) {
    plan.read(frames.emplace_back(beats * IN, '\0').data(), beats * IN);
  }
  std::ofstream log(argv[2], std::ios::binary);
  std::mt19937 random(1);
#ifdef TDE_RELOADABLE
  top.s_axi_control_AWVALID = top.s_axi_control_WVALID = top.s_axi_control_ARVALID = 0;
#endif
  auto edge = [&](int level) {
    top.ap_clk = level;
    top.eval();
  };

  for (int32_t next = 0, total = frames.size(); next < total;) {
    top.ap_rst_n = top.x_TVALID = 0;
    edge(0);
    edge(1);
    top.ap_rst_n = 1;
    const int32_t first = next, last = std::min<int32_t>(total, first + 1 + random() % 200);
    const int32_t drains = last == total || random() % 2;
    const unsigned idle_share = random() % 3 * 30, stall_share = random() % 3 * 30;
    const size_t cut_beat = random() % (frames[last - 1].size() / IN);
    std::string results, held;
    size_t beat = 0;
    bool offering = false;
    for (int64_t waited = 0, stalled = 0;;) {
      const int64_t whole = results.size() / OUT / output_beats;
      if (drains ? next == last && whole >= last - first && waited > patience / 2
                 : next == last - 1 && beat == cut_beat) {
        break;
      }
      if (!offering) {
        offering = next < last && random() % 100 >= idle_share;
        std::string data = offering ? frames[next].substr(beat * IN, IN) : std::string(IN, random());
        std::memcpy(&top.x_TDATA, data.data(), IN);
        top.x_TLAST = offering ? (beat + 1) * IN == frames[next].size() : random() % 2;
      }
      if (stalled == 0 && stall_share && random() % (20 * patience) == 0) stalled = patience;
      top.x_TVALID = offering;
      top.y_TREADY = stalled ? !stalled-- : random() % 100 >= stall_share;
      edge(0);
      std::string word(reinterpret_cast<const char*>(&top.y_TDATA), OUT);
      const std::string shown = top.y_TVALID ? word + char(top.y_TLAST) : "";
      if (!held.empty() && held != shown) return fail("a stalled output changed", next);
      held = top.y_TREADY ? "" : shown;
      if (top.y_TVALID && top.y_TREADY) {
        results += word;
        if (top.y_TLAST != (results.size() / OUT % output_beats == 0)) return fail("wrong TLAST", next);
        waited = 0;
      }
      if (offering && top.x_TREADY) {
        offering = false;
        if (++beat * IN == frames[next].size()) beat = 0, ++next;
      }
      waited += top.y_TREADY;
      if (waited > 4 * (patience + input_beats)) return fail("a result was lost", next);
      edge(1);
    }
    next = last;
    const int32_t count = results.size() / OUT / output_beats;
    const int32_t header[] = {first, last - first, count, drains};
    log.write(reinterpret_cast<const char*>(header), sizeof header);
    log.write(results.data(), count * output_beats * OUT);
  }
  return !log.flush();
}
