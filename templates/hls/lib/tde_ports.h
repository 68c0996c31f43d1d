// The two AXI4-Stream ports.
#ifndef TDE_PORTS_H
#define TDE_PORTS_H

#include "tde_types.h"

namespace tde {

// Takes ITEMS codes from the slots of each beat. After an early TLAST the rest of the frame is
// zeros; after a missing one, beats are dropped up to the next TLAST. Both set the first item of
// `bad`. With FLAGS_EXTREMES, the lowest or the highest code of BITS bits sets the second.
template <class C, class Beat, class Out, class Flag>
void receive(hls::stream<Beat>& port, hls::stream<Out>& output, hls::stream<Flag>& bad) {
  constexpr int LOWEST = C::SIGNED ? -(1 << (C::BITS - 1)) : 0;
  constexpr int HIGHEST = LOWEST + (1 << C::BITS) - 1;
  bool out_of_range = false;
  bool ended = false;
  bool early = false;
  for (int word = 0; word < C::BEATS; ++word) {
#pragma HLS PIPELINE II=1 style=flp
    ap_uint<C::BEAT_BITS> data = 0;
    early = ended;
    if (!ended) {
      const Beat beat = port.read();
      data = beat.data;
      ended = beat.last;
    }
    Out y;
    for (int i = 0; i < C::ITEMS; ++i) {
      y.items[i] = data.range(i * C::SLOT_BITS + C::BITS - 1, i * C::SLOT_BITS);
      out_of_range |= y.items[i] == LOWEST || y.items[i] == HIGHEST;
    }
    output.write(y);
  }
  Flag flag;
  flag.items[0] = early || !ended;
  flag.items[1] = C::FLAGS_EXTREMES && out_of_range;
  bad.write(flag);
  while (!ended) {
#pragma HLS PIPELINE II=1 style=flp
    ended = port.read().last;
  }
}

// Cuts each word into beats of SLOTS slots. The TAIL items after a word's ITEMS are sent only with
// the last of every WORDS words. Spare slots are zero.
template <class C, class In, class Out>
void slots(hls::stream<In>& input, hls::stream<Out>& output) {
  constexpr int SHORT_BEATS = (C::ITEMS + C::SLOTS - 1) / C::SLOTS;
  constexpr int LONG_BEATS = (In::SIZE + C::SLOTS - 1) / C::SLOTS;
  constexpr int BEATS = C::FRAME_WORDS / C::WORDS * ((C::WORDS - 1) * SHORT_BEATS + LONG_BEATS);
  In x = In();
#pragma HLS ARRAY_PARTITION variable = x.items type = complete
  Counter<C::WORDS> word;
  int first = 0;
  for (int beat = 0; beat < BEATS; ++beat) {
#pragma HLS PIPELINE II=1 style=flp
    if (first == 0) x = input.read();
    const int count = word.last() ? +In::SIZE : +C::ITEMS;
    Out y;
    for (int i = 0; i < C::SLOTS; ++i) {
      y.items[i] = first + i < count ? x.items[first + i] : typename In::Item(0);
    }
    output.write(y);
    first += C::SLOTS;
    if (first >= count) {
      first = 0;
      word.step();
    }
  }
}

// BEATS beats of a result, then its status beat with TLAST. If there are SCORES, the result is
// rejected where their sum is above the threshold, or the input was out of range. They are the
// SCORES slots from FIRST_SCORE on, in each run of POSITION_BEATS beats. With ONE_BEAT the status
// has no beat of its own, and takes the last slot of the only one.
template <class C, class In, class Flag, class Beat, class Entry>
void send(hls::stream<In>& input, hls::stream<Flag>& bad, hls::stream<Beat>& port,
          const Entry (&threshold)[1][1]) {
  constexpr int REJECT_BIT = 0;
  constexpr int BAD_FRAME_BIT = 1;
  constexpr int OUT_OF_RANGE_BIT = 2;
  constexpr int LAST = C::ONE_BEAT ? 0 : C::BEATS;
  constexpr int STATUS = C::ONE_BEAT ? C::BEAT_BITS - C::SLOT_BITS : 0;
  ap_uint<C::SUM_BITS> total = 0;
  Counter<C::POSITION_BEATS> index;
  for (int word = 0; word <= LAST; ++word) {
#pragma HLS PIPELINE II=1 style=flp
    ap_uint<C::BEAT_BITS> data = 0;
    if (word < C::BEATS) {
      const In x = input.read();
      for (int i = 0; i < In::SIZE; ++i) {
        data.range((i + 1) * C::SLOT_BITS - 1, i * C::SLOT_BITS) = x.items[i];
      }
      for (int slot = C::FIRST_SCORE; slot < C::FIRST_SCORE + C::SCORES; ++slot) {
        if (index.value() == slot / In::SIZE) total += x.items[slot % In::SIZE];
      }
      index.step();
    }
    if (word == LAST) {
      const Flag faults = bad.read();
      const bool out_of_range = faults.items[1] != 0;
      data[STATUS + REJECT_BIT] = C::SCORES > 0 && (total > threshold[0][0] || out_of_range);
      data[STATUS + BAD_FRAME_BIT] = faults.items[0] != 0;
      data[STATUS + OUT_OF_RANGE_BIT] = out_of_range;
    }
    Beat beat;
    beat.data = data;
    beat.keep = -1;
    beat.strb = -1;
    beat.last = word == LAST;
    port.write(beat);
  }
}

// For a design with no SCORES, which rejects nothing.
template <class C, class In, class Flag, class Beat>
void send(hls::stream<In>& input, hls::stream<Flag>& bad, hls::stream<Beat>& port) {
  const unsigned threshold[1][1] = {{0}};
  send<C>(input, bad, port, threshold);
}

}  // namespace tde

#endif  // TDE_PORTS_H
