// How large a sample a search for neighbours takes, which of the sampled pairs sets a row's threshold, and how many
// candidates to expect.
#pragma once
#include <algorithm>
#include <cmath>

#include "everypair/kernels/bits/cuda/sampling.hpp"
#include "everypair/kernels/bits/cuda/scanner.hpp"

namespace everypair::detail::tensor {

struct Attempt {
  int rank;               // of the sampled pair that becomes the threshold
  std::int64_t capacity;  // of a buffer
};

struct SamplePlan {
  // No sample is larger than this share of the columns.
  static constexpr std::int64_t kLeastStride = 8;

  ColumnSample sample;
  std::int64_t share_blocks;  // of a team, if the sample is packed; else 0
  Attempt tight;              // fails for a few rows in a hundred, or for few rows in a few searches of a hundred
  Attempt safe;               // hardly ever
};

// A threshold that is too tight with about this chance, and a buffer that overflows about as seldom. The number of
// sampled columns among a row's k nearest has Poisson's distribution, and the threshold must let one more pass.
inline Attempt attempt_for(const ColumnSample& sample, std::int64_t k, double chance, std::int64_t least_capacity) {
  const double stride = static_cast<double>(sample.columns) / static_cast<double>(sample.size);
  const double expected = static_cast<double>(k) / stride;
  double wanted = 0;
  for (double exactly = std::exp(-expected), at_least = 1; at_least > chance; exactly *= expected / ++wanted) {
    at_least -= exactly;
  }
  // Two of them may share a group.
  const double groups = std::ceil(-kGroups * std::expm1(-wanted / kGroups));
  const double rank = std::min({groups, static_cast<double>(k), kGroups - 2.0});
  const double passing = -kGroups * std::log1p(-rank / kGroups);
  const std::int64_t most = std::llround(stride * (passing + std::sqrt(-2 * std::log(chance) * passing)));
  return {static_cast<int>(rank), std::min(std::max({most, 2 * k, least_capacity}), sample.columns)};
}

inline SamplePlan plan_sample(const Scanner& scanner, const Area& area, std::int64_t k) {
  constexpr std::int64_t kMostStretches = SampledPair::kStretches;
  constexpr std::int64_t kMostShareBlocks = 64;
  // More of the sample among the k nearest would fill all groups.
  constexpr std::int64_t kMostExpected = 12;
  // Packing a sample costs about as much as comparing so many words one by one, and a second pass as so many
  // candidates.
  constexpr std::int64_t kWordsOfPacking = 1 << 21;
  constexpr std::int64_t kNeighboursOfPass = 1 << 16;

  constexpr double kTightChance = 0.035;
  constexpr double kSafeChance = 1e-6;
  constexpr std::int64_t kSpareKeys = 1 << 18;

  const BitPairs& pairs = scanner.pairs();
  const std::int64_t columns = area.columns();
  SamplePlan plan{.sample = {area.first_column, columns, 0, 1}, .tight = {1, columns}, .safe = {1, columns}};
  if (columns <= std::max(4 * k, SamplePlan::kLeastStride * kGroups)) return plan;

  // The sample's cost falls with the stride and that of the candidates rises, so the best stride goes as a square root.
  const bool shows_in_products = products_suffice(pairs);
  const double sampled_per_root = !shows_in_products ? 2 : scanner.kind() == CoreKind::few ? 15 : 60;
  const auto balanced = std::llround(std::sqrt(static_cast<double>(columns)) / sampled_per_root);
  const std::int64_t stride = std::max<std::int64_t>({SamplePlan::kLeastStride, balanced, k / kMostExpected});
  ColumnSample& sample = plan.sample;
  sample.size = ceil_div(columns / stride, kGroups) * kGroups;
  sample.stretches = std::min(sample.size, kMostStretches);

  const std::int64_t words = sample.size * std::max<std::int64_t>(pairs.input.bits.words + pairs.input.known.words, 1);
  if (scanner.kind() != CoreKind::few && shows_in_products && words > kWordsOfPacking / area.rows() &&
      columns >= std::max<std::int64_t>(2, k / (2 * kMostExpected)) * ColumnSample::kPackedStretch) {
    const std::int64_t blocks =
        std::clamp<std::int64_t>(columns / stride / ColumnSample::kPackedStretch, 1, kMostStretches);
    const std::int64_t shares = ceil_div(blocks, kMostShareBlocks);
    plan.share_blocks = blocks / shares;
    sample.stretches = shares * plan.share_blocks;
    sample.size = sample.stretches * ColumnSample::kPackedStretch;
  }
  const std::int64_t rows = area.rows();
  const double chance = kTightChance / static_cast<double>(rows * k <= kNeighboursOfPass ? rows : 1);
  plan.tight = attempt_for(sample, k, chance, kSpareKeys / rows);
  plan.safe = attempt_for(sample, k, std::min(chance, kSafeChance), kSpareKeys / rows);
  return plan;
}

}  // namespace everypair::detail::tensor
