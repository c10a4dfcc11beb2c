// Chooses each row's prefix, and counts its planes without turning the count into bytes.
#include "everypair/kernels/bits/cpu/prefix_filter.hpp"

#include <algorithm>

namespace everypair::detail::cpu_bits {
namespace {

constexpr int kPrefixStep = 2 * kGroup;
constexpr std::int64_t kSparse = 8;  // bits of a row for each that it lists

}  // namespace

// Unless the metric is SNP, a list's term is its length without the padding. A similar partner is farthest where one
// row's bits are all in the other.
PrefixFilter::Prefix PrefixFilter::prefix_of(const RowList& row) const {
  const std::int64_t length = row.term;
  if (kSparse * length > pairs_.width) return {};
  auto most = static_cast<std::int64_t>(pairs_.max_score);
  if (pairs_.scale.has_fractions()) {
    const std::int64_t weight = pairs_.queries.weights[row.row];
    most = std::max(weight - weights_.least(weight), weights_.most(weight) - weight);
  }
  const std::int64_t planes = ceil_div(most + most / 2 + 6, kPrefixStep) * kPrefixStep;
  if (planes > kEnough || 4 * planes > 3 * length) return {};
  return {static_cast<std::uint8_t>(planes), static_cast<std::uint8_t>(kEnough - (planes - most))};
}

void PrefixFilter::begin_piece(std::span<const RowList> rows) {
  if (pairs_.metric == Metric::snp || !pairs_.has_limit()) return;
  prefixes_.resize(rows.size());
  survivors_.resize(rows.size());
  std::ranges::transform(rows, prefixes_.begin(), [&](const RowList& row) { return prefix_of(row); });
  tested_ = std::ranges::count_if(prefixes_, [](Prefix prefix) { return prefix.planes > 0; });
  credit_ = 4 * tested_ > std::ssize(rows) ? tested_ + 1 : 0;
}

std::span<const RowList> PrefixFilter::survivors(const Plane* planes, const StripLists& lists,
                                                 std::span<const RowList> rows) {
  std::size_t kept = 0;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    const Prefix prefix = prefixes_[n];
    const std::uint32_t* const list = lists.offsets.data() + rows[n].start;
    Octet digits;
#pragma GCC unroll 8
    for (int digit = 0; digit < 8; ++digit) digits[digit] = kFilledPlanes[prefix.start >> digit & 1];
    for (int done = 0; done < prefix.planes; done += kPrefixStep) {
      carry_into<4>(add_listed<4>(planes, list + done, digits), digits);
    }
    std::uint64_t enough = 0;
    for (int lane = 0; lane < kBlock / 64; ++lane) enough |= digits.back()[lane];
    survivors_[kept] = rows[n];
    kept += enough != 0 ? 1 : 0;
  }
  credit_ += 2 * static_cast<std::int64_t>(rows.size() - kept) - tested_;
  return {survivors_.data(), kept};
}

}  // namespace everypair::detail::cpu_bits
