// The multiply-add array of a convolution or a Linear.
#ifndef TDE_DOT_H
#define TDE_DOT_H

#include "tde_types.h"

namespace tde {

// Two products from one multiplier: ((high << BITS) + low) * shared. Adding half the low field's
// range keeps a negative low product from borrowing from the high one.
template <int BITS, class Pair, class Shared>
void multiply_pair(const Pair low, const Pair high, const Shared shared, ap_int<BITS>& low_product,
                   ap_int<BITS>& high_product) {
#pragma HLS INLINE
  using Packed = ap_int<Pair::width + 1 + BITS>;
  const ap_uint<BITS> half = ap_uint<BITS>(1) << (BITS - 1);
  const Packed packed = (Packed(high) << BITS) + low;
  const ap_int<2 * BITS> both = packed * shared;
#pragma HLS BIND_OP variable = both op = mul impl = dsp
  const ap_int<2 * BITS> lifted = both + half;
  low_product = ap_uint<BITS>(lifted) ^ half;
  high_product = lifted >> BITS;
}

// Adds one word's products to the sums. One row of weights serves all lanes.
template <class C, class In, class Row, class Sums>
void multiply_add(const In& x, const Row& weights, const bool restart, Sums& sums) {
#pragma HLS INLINE
  using Weight = ap_int<C::WEIGHT_BITS>;
  constexpr int INPUTS = C::TAPS * C::ITEMS;
  if (restart) {
    for (int sum = 0; sum < Sums::SIZE; ++sum) sums.items[sum] = 0;
  }
  for (int i = 0; i < INPUTS; ++i) {
    for (int o = 0; o < C::OUTPUTS; o += C::PAIR_OUTPUTS ? 2 : 1) {
      const Weight weight = weights[o * INPUTS + i];
      for (int lane = 0; lane < C::LANES; lane += C::PAIR_LANES ? 2 : 1) {
        const int at = (i / C::ITEMS * C::LANES + lane) * C::ITEMS + i % C::ITEMS;
        const int sum = lane * C::OUTPUTS + o;
        ap_int<C::PRODUCT_BITS> product, second;
        if (C::PAIR_LANES) {
          multiply_pair(x.items[at], x.items[at + C::ITEMS], weight, product, second);
          sums.items[sum + C::OUTPUTS] += second;
        } else if (C::PAIR_OUTPUTS) {
          multiply_pair(weight, Weight(weights[(o + 1) * INPUTS + i]), x.items[at], product, second);
          sums.items[sum + 1] += second;
        } else {
          product = x.items[at] * weight;
        }
        sums.items[sum] += product;
      }
    }
  }
}

// output[lane][o] = the sum over STEPS words, and over i, of weight[o][i] * input[lane][i].
template <class C, class In, class Out, class Weights>
void dot(hls::stream<In>& input, hls::stream<Out>& output, const Weights& weights) {
  Out sums = Out();
#pragma HLS ARRAY_PARTITION variable = sums.items type = complete
  Counter<C::FOLDS * C::STEPS> row;
  Counter<C::STEPS> step;
  for (int word = 0; word < C::FRAME_WORDS; ++word) {
#pragma HLS PIPELINE II = 1
    multiply_add<C>(input.read(), weights[row.value()], step.first(), sums);
    row.step();
    if (step.step()) output.write(sums);
  }
}

}  // namespace tde

#endif  // TDE_DOT_H
