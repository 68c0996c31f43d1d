// A classifier's uncertainty, from the members' probabilities.
#ifndef TDE_CLASS_HEAD_H
#define TDE_CLASS_HEAD_H

#include "tde_curve.h"
#include "tde_softmax.h"
#include "tde_types.h"

namespace tde {

// -p ln p. A head without entropies has no tables.
template <class C>
Probability<C> entropy_term(const Probability<C>) {
  return 0;
}

template <class C, class Bases, class Rises>
Probability<C> entropy_term(const Probability<C> p, const Bases& bases, const Rises& rises) {
#pragma HLS INLINE
  return curve<typename C::ENTROPY, C::FRACTION_BITS + 1>(p, bases, rises);
}

// Sums of -p ln p and of p (1 - p), each only if it is needed.
template <class C, bool ENTROPY, bool VARIANCE>
struct Spread {
  using Total = ap_uint<C::OUT_BITS + ceil_log2(C::LANES * C::PASSES)>;
  Total entropy = 0;
  Total variance = 0;

  template <class... Tables>
  void add(const Probability<C> p, const Tables&... tables) {
#pragma HLS INLINE
    if (ENTROPY) entropy += entropy_term<C>(p, tables...);
    if (VARIANCE) variance += fraction_product<C>(p, certain<C>() - p);
  }
};

// The sum, highest and lowest of one class's probabilities, over the members seen so far.
template <class C>
struct Votes {
  ap_uint<C::FRACTION_BITS + 1 + ceil_log2(C::LANES * C::PASSES)> sum = 0;
  Probability<C> highest = 0;
  Probability<C> lowest = certain<C>();

  void add(const Probability<C> p) {
#pragma HLS INLINE
    sum += p;
    if (C::WITH_MAX_DISAGREEMENT && p > highest) highest = p;
    if (C::WITH_MAX_DISAGREEMENT && p < lowest) lowest = p;
  }
};

template <class T>
T excess(const T a, const T b) {
#pragma HLS INLINE
  return a > b ? T(a - b) : T(0);
}

// Input words run by pass, then fold. One word leaves for each fold: ITEMS means, the label, and
// those of entropy, mutual information, max disagreement, aleatoric and epistemic whose WITH_
// parameter is set. All but the means mean something only in the last fold's word.
template <class C, class In, class Out, class... Tables>
void class_head(hls::stream<In>& input, hls::stream<Out>& output, const Tables&... tables) {
  using OfMembers = Spread<C, C::WITH_MUTUAL_INFORMATION, C::WITH_ALEATORIC || C::WITH_EPISTEMIC>;
  using OfMean = Spread<C, C::WITH_ENTROPY || C::WITH_MUTUAL_INFORMATION, C::WITH_EPISTEMIC>;
  using Total = typename OfMean::Total;
  constexpr int MEMBERS = C::LANES * C::PASSES;
  static Votes<C> votes[C::FOLDS][C::ITEMS];
#pragma HLS ARRAY_PARTITION variable = votes type = complete dim = 2
  OfMembers of_members;
  OfMean of_mean;
  Probability<C> best = 0, disagreement = 0;
  int label = 0;
  Counter<C::FOLDS> fold;
  Counter<C::PASSES> pass;

  for (int word = 0; word < C::FRAME_WORDS; ++word) {
#pragma HLS PIPELINE II=1 style=flp
    const In p = input.read();
    if (fold.first() && pass.first()) {
      of_members = OfMembers();
      of_mean = OfMean();
      best = disagreement = label = 0;
    }
    Out y = Out();
    for (int i = 0; i < C::ITEMS; ++i) {
      Votes<C> vote = pass.first() ? Votes<C>() : votes[fold.value()][i];
      for (int lane = 0; lane < C::LANES; ++lane) {
        vote.add(p.items[lane * C::ITEMS + i]);
        of_members.add(p.items[lane * C::ITEMS + i], tables...);
      }
      votes[fold.value()][i] = vote;
      if (pass.last()) {
        const Probability<C> mean = round_divide<MEMBERS>(vote.sum);
        of_mean.add(mean, tables...);
        if (mean > best) {
          best = mean;
          label = fold.value() * C::ITEMS + i;
        }
        const Probability<C> gap = vote.highest - vote.lowest;
        if (C::WITH_MAX_DISAGREEMENT && gap > disagreement) disagreement = gap;
        y.items[i] = mean;
      }
    }
    if (pass.last()) {
      const Total aleatoric = round_divide<MEMBERS>(of_members.variance);
      const Total member_entropy = round_divide<MEMBERS>(of_members.entropy);
      int at = C::ITEMS;
      y.items[at++] = label;
      if (C::WITH_ENTROPY) y.items[at++] = of_mean.entropy;
      if (C::WITH_MUTUAL_INFORMATION) y.items[at++] = excess(of_mean.entropy, member_entropy);
      if (C::WITH_MAX_DISAGREEMENT) y.items[at++] = disagreement;
      if (C::WITH_ALEATORIC) y.items[at++] = aleatoric;
      if (C::WITH_EPISTEMIC) y.items[at++] = excess(of_mean.variance, aleatoric);
      output.write(y);
    }
    if (fold.step()) pass.step();
  }
}

}  // namespace tde

#endif  // TDE_CLASS_HEAD_H
