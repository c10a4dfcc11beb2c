// Sizes and limits of a comparison.
#include "everypair/jobs/bits/comparison.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/decimals.hpp"
#include "everypair/jobs/bits/source.hpp"
#include "everypair/jobs/points/formula.hpp"

namespace everypair::detail {
namespace {

BitSide describe_side(const BitSet& set) {
  return {set.bits.rows,
          {nullptr, set.bits.words_per_row()},
          {nullptr, set.known.words_per_row()},
          {nullptr, set.known_elsewhere.words_per_row()}};
}

void check_widths(const Comparison& comparison) {
  const BitSet& input = comparison.input.bit_set();
  const BitSet& rows = comparison.rows().bit_set();
  if (rows.bits.width != input.bits.width || rows.sites != input.sites) {
    refuse("the queries have {} bits, but the input has {}", rows.bits.width, input.bits.width);
  }
  if ((input.sites > 0) != (comparison.metric == Metric::snp)) {
    refuse("the snp metric is for aligned sequences, and the others are for bit vectors");
  }
  if (comparison.width() < 1) refuse("the rows have no bits");
  const std::int64_t widest = std::max(input.bits.width, input.sites);
  if (widest > kMostBitWidth) refuse("a width of {} is too large: the limit is {}", widest, kMostBitWidth);
}

Tversky weights_of(const Comparison& comparison) {
  if (comparison.metric != Metric::tversky) {
    if (comparison.alpha || comparison.beta) refuse("alpha and beta are the weights of the metric tversky");
    return {};
  }
  if (!comparison.alpha || !comparison.beta) refuse("tversky needs both of its weights, alpha and beta");
  return tversky_weights(*comparison.alpha, *comparison.beta);
}

}  // namespace

bool Comparison::is_symmetric() const {
  if (formula) return formula->is_symmetric;
  const Tversky weights = weights_of(*this);
  return weights.alpha == weights.beta;
}

Type narrowest_unsigned(std::int64_t most) {
  if (most <= 0xffff) return most <= 0xff ? Type::u8 : Type::u16;
  return Type::u32;
}

void check_bit_metric(const Comparison& comparison) {
  weights_of(comparison);
  least_fraction(comparison.min_similarity.value_or("0"), 1);
}

Scoring bit_scoring(const Comparison& comparison) {
  check_widths(comparison);
  const Scoring scoring{comparison.metric, comparison.width(), weights_of(comparison)};
  if (scoring.most_denominator() <= Fraction::kMostDenominator) return scoring;
  if (scoring.metric == Metric::tversky) {
    refuse("at {} bits, tversky's weights {} and {} have too many digits to be compared exactly", scoring.width,
           comparison.alpha.value_or(""), comparison.beta.value_or(""));
  }
  refuse("{} bits are too many for {}: the limit is 46340", scoring.width, metric_name(scoring.metric));
}

BitPairs describe_pairs(const Comparison& comparison) {
  const Scoring scoring = scoring_of(comparison);
  BitPairs pairs;
  pairs.input = describe_side(comparison.input.bit_set());
  pairs.queries = describe_side(comparison.rows().bit_set());
  pairs.metric = comparison.metric;
  pairs.tversky = scoring.tversky;
  pairs.width = comparison.input.bit_set().bits.width;
  pairs.one_set = comparison.meets_each_pair_once();
  pairs.min_sites = std::max<std::int64_t>(comparison.min_sites - comparison.input.bit_set().always_known, 0);
  if (is_similarity(pairs.metric)) {
    pairs.scale = scoring.scale();
    pairs.max_score = pairs.scale.score(
        least_fraction(comparison.min_similarity.value_or("0"), scoring.most_denominator(), pairs.scale.is_squared()));
  } else {
    pairs.scale = ScoreScale::of_distances(pairs.width);
    pairs.max_score =
        static_cast<Score>(std::min<double>(comparison.max_distance.value_or(HUGE_VAL), comparison.reach()));
  }
  return pairs;
}

Array own_bit_similarities(const Comparison& comparison) {
  const BitRows& bits = comparison.input.bit_set().bits;
  const WordRows rows{bits.words.as<const std::uint64_t>().data(), bits.words_per_row()};
  std::vector<double> similarities(bits.rows);
  for (std::int64_t row = 0; row < bits.rows; ++row) {
    similarities[row] = ones_in_both(rows[row], rows[row], rows.words) > 0 ? 1 : 0;
  }
  return Array(std::move(similarities));
}

}  // namespace everypair::detail
