// The struct of each similarity.
#pragma once
#include "everypair/kernels/bits/metrics/cosine.hpp"
#include "everypair/kernels/bits/metrics/dice.hpp"
#include "everypair/kernels/bits/metrics/tanimoto.hpp"
#include "everypair/kernels/bits/metrics/tversky.hpp"
#include "everypair/kernels/metric.hpp"

namespace everypair::detail {

// Calls `action` with it. Any other metric is taken for Tversky's.
template <class Action>
EVERYPAIR_FUNCTION auto with_similarity(Metric metric, const Tversky& tversky, const Action& action) {
  if (metric == Metric::tanimoto) return action(Tanimoto{});
  if (metric == Metric::dice) return action(Dice{});
  if (metric == Metric::cosine) return action(Cosine{});
  return action(tversky);
}

}  // namespace everypair::detail
