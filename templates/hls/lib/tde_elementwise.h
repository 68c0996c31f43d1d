// Pools, activations and folded norms.
#ifndef TDE_ELEMENTWISE_H
#define TDE_ELEMENTWISE_H

#include "tde_types.h"

namespace tde {

// output[i] = the largest input[tap][i] over a word's taps and over STEPS words.
template <class C, class In, class Out>
void pool(hls::stream<In>& input, hls::stream<Out>& output) {
  Out y = Out();
#pragma HLS ARRAY_PARTITION variable = y.items type = complete
  Counter<C::STEPS> step;
  for (int word = 0; word < C::FRAME_WORDS; ++word) {
#pragma HLS PIPELINE II = 1
    const In x = input.read();
    for (int i = 0; i < In::SIZE; ++i) {
      const bool restart = step.first() && i < C::ITEMS;
      if (restart || x.items[i] > y.items[i % C::ITEMS]) y.items[i % C::ITEMS] = x.items[i];
    }
    if (step.step()) output.write(y);
  }
}

// A ReLU on the accumulator. `bounds` has a row of [low, high][ITEMS] for each fold.
template <class C, class In, class Out, class Bounds>
void clamp(hls::stream<In>& input, hls::stream<Out>& output, const Bounds& bounds) {
  using Value = ap_int<C::IN_BITS + 1>;
  Counter<C::FOLDS> fold;
  for (int word = 0; word < C::FRAME_WORDS; ++word) {
#pragma HLS PIPELINE II = 1
    const In x = input.read();
    Out y;
    for (int i = 0; i < In::SIZE; ++i) {
      const Value value = x.items[i];
      const Value low = bounds[fold.value()][i % C::ITEMS];
      const Value high = bounds[fold.value()][C::ITEMS + i % C::ITEMS];
      y.items[i] = value < low ? low : value > high ? high : value;
    }
    output.write(y);
    fold.step();
  }
}

template <class C>
ap_int<C::SCALE_BITS> scale_at(int, int) {
  return +C::FIXED_SCALE;
}

template <class C, class Scales>
ap_int<C::SCALE_BITS> scale_at(int row, int entry, const Scales& scales) {
#pragma HLS INLINE
  return scales[row][entry];
}

// output = min(max(round((input * scale / 2**exponent + shift) / 2**GUARD_BITS), LOW), HIGH).
// With a FIXED_SCALE there is no table of scales. `row` is the local counter that selects the
// pass's members.
template <class C, class In, class Out, class Shifts, class Exponents, class... Scales>
void rescale(hls::stream<In>& input, hls::stream<Out>& output, const Shifts& shifts,
             const Exponents& exponents, const Scales&... scales) {
  using Product = ap_int<C::IN_BITS + !C::IN_SIGNED + C::SCALE_BITS>;
  using Sum = ap_int<C::SUM_BITS>;
  const Sum low = +C::LOW, high = +C::HIGH;
  Counter<C::TABLE_ROWS> row;
  Counter<C::FOLDS> fold;
  for (int word = 0; word < C::FRAME_WORDS; ++word) {
#pragma HLS PIPELINE II = 1
    const In x = input.read();
    Out y;
    for (int i = 0; i < Out::SIZE; ++i) {
      const int entry = i % (C::TABLE_LANES * C::ITEMS);
      const ap_uint<C::EXPONENT_BITS> exponent = exponents[fold.value()][i % C::ITEMS];
      const ap_int<C::SHIFT_BITS> shift = shifts[row.value()][entry];
      const Product product = x.items[i % In::SIZE] * scale_at<C>(row.value(), entry, scales...);
      const Sum scaled = product >> (C::MIN_EXPONENT + exponent.to_int());
      const Sum rounded = round_shift<C::GUARD_BITS>(Sum(scaled + shift));
      y.items[i] = rounded < low ? low : rounded > high ? high : rounded;
    }
    output.write(y);
    row.step();
    fold.step();
  }
}

}  // namespace tde

#endif  // TDE_ELEMENTWISE_H
