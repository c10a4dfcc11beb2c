// The exact scores of a run's pairs, with the metric settled once for all of them.
#pragma once
#include "everypair/kernels/bits/cpu/scan.hpp"

namespace everypair::detail::cpu_bits {

template <class Distance>
struct DistanceScores {
  const Distance* distances;

  Score score(int k) const { return distances[k]; }
  double value(int k) const { return distances[k]; }
  bool within(int k, Score most) const { return distances[k] <= most; }
};

template <class Distance, class Similarity>
struct SimilarityScores {
  const Distance* distances;
  const Distance* weights;
  std::uint32_t weight;
  Similarity similarity;
  ScoreScale scale;

  Fraction fraction(int k) const {
    const std::uint32_t both = (weight + weights[k] - distances[k]) / 2;
    return similarity.fraction({both, weight - both, weights[k] - both});
  }
  Score score(int k) const { return scale.score(fraction(k)); }
  double value(int k) const { return Similarity::kSquared ? scale.similarity(fraction(k)) : fraction(k).value(); }
  bool within(int k, Score most) const { return scale.within(fraction(k), most); }
};

// Calls `action` with one of the two.
template <class Distance, class Action>
EVERYPAIR_FUNCTION void with_scores(const BitPairs& pairs, const Run<Distance>& run, const Action& action) {
  if constexpr (sizeof(Distance) > 1) {
    if (run.weights != nullptr) {
      return with_similarity(pairs.metric, pairs.tversky, [&]<class Similarity>(Similarity similarity) {
        action(SimilarityScores<Distance, Similarity>{run.distances.data(), run.weights->data(), run.weight, similarity,
                                                      pairs.scale});
      });
    }
  }
  action(DistanceScores<Distance>{run.distances.data()});
}

// Column k of a run, as a collector takes it.
template <class Scores>
struct RunPair {
  const Scores& scores;
  int k;
  RowNumber i;
  RowNumber j;

  Score score() const { return scores.score(k); }
  double value() const { return scores.value(k); }
};

}  // namespace everypair::detail::cpu_bits
