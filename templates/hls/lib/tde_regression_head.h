// A regressor's uncertainty, from the members' predictions.
#ifndef TDE_REGRESSION_HEAD_H
#define TDE_REGRESSION_HEAD_H

#include "tde_curve.h"
#include "tde_types.h"

namespace tde {

template <class C, class In>
ap_uint<C::OUT_BITS> predicted_variance(const In&, int) {
  return 0;
}

// max(softplus(z), 1 LSB), where softplus(z) = max(z, 0) + curve(|z|).
template <class C, class In, class Bases, class Rises>
ap_uint<C::OUT_BITS> predicted_variance(const In& x, int at, const Bases& bases,
                                        const Rises& rises) {
#pragma HLS INLINE
  using Variance = ap_uint<C::OUT_BITS>;
  const ap_int<C::IN_BITS + 1> z = x.items[at];
  const ap_uint<C::IN_BITS> magnitude = z < 0 ? ap_uint<C::IN_BITS>(-z) : ap_uint<C::IN_BITS>(z);
  const Variance ramp = z < 0 ? Variance(0) : Variance(Variance(z) << C::FRACTION_BITS);
  const Variance softplus =
      ramp + curve<typename C::SOFTPLUS, 2 * C::FRACTION_BITS>(magnitude, bases, rises);
  return softplus == 0 ? Variance(1) : softplus;
}

// Input words run by pass, then fold, and are [LANES][x, then z if HAS_VARIANCE][ITEMS]. One word
// leaves for each fold: [mean, variance, aleatoric, epistemic][ITEMS], with only the variances
// whose WITH_ parameter is set.
template <class C, class In, class Out, class... Softplus>
void regression_head(hls::stream<In>& input, hls::stream<Out>& output,
                     const Softplus&... softplus) {
  constexpr int MEMBERS = C::LANES * C::PASSES;
  constexpr int TOTAL_BITS = C::IN_BITS + ceil_log2(MEMBERS);
  struct Moments {
    ap_uint<TOTAL_BITS> total = 0;
    ap_uint<TOTAL_BITS + C::IN_BITS> squares = 0;
    ap_uint<C::OUT_BITS + ceil_log2(MEMBERS)> variances = 0;
  };
  // Adding this offset makes the predictions unsigned, and does not change their variance.
  const ap_uint<C::IN_BITS> lift = ap_uint<C::IN_BITS>(C::IN_SIGNED ? 1 : 0) << (C::IN_BITS - 1);
  static Moments moments[C::FOLDS][C::ITEMS];
#pragma HLS ARRAY_PARTITION variable = moments type = complete dim = 2
  Counter<C::FOLDS> fold;
  Counter<C::PASSES> pass;

  for (int word = 0; word < C::FRAME_WORDS; ++word) {
#pragma HLS PIPELINE II=1 style=flp
    const In x = input.read();
    Out y;
    for (int i = 0; i < C::ITEMS; ++i) {
      Moments sums = pass.first() ? Moments() : moments[fold.value()][i];
      for (int lane = 0; lane < C::LANES; ++lane) {
        const int at = lane * (In::SIZE / C::LANES) + i;
        const ap_uint<C::IN_BITS> lifted = x.items[at] + lift;
        sums.total += lifted;
        if (C::WITH_VARIANCE || C::WITH_EPISTEMIC) sums.squares += lifted * lifted;
        sums.variances += predicted_variance<C>(x, at + C::ITEMS, softplus...);
      }
      moments[fold.value()][i] = sums;
      const ap_uint<2 * TOTAL_BITS> scatter = sums.squares * MEMBERS - sums.total * sums.total;
      const ap_uint<C::OUT_BITS> aleatoric = round_divide<MEMBERS>(sums.variances);
      const ap_uint<C::OUT_BITS> epistemic = round_divide<MEMBERS * MEMBERS>(scatter);
      y.items[i] = round_divide<MEMBERS>(sums.total) - lift;
      int kind = 1;
      if (C::WITH_VARIANCE) y.items[kind++ * C::ITEMS + i] = aleatoric + epistemic;
      if (C::WITH_ALEATORIC) y.items[kind++ * C::ITEMS + i] = aleatoric;
      if (C::WITH_EPISTEMIC) y.items[kind++ * C::ITEMS + i] = epistemic;
    }
    if (pass.last()) output.write(y);
    if (fold.step()) pass.step();
  }
}

}  // namespace tde

#endif  // TDE_REGRESSION_HEAD_H
