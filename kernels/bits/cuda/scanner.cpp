// Packs the rows, and sizes the teams' shares.
#include "everypair/kernels/bits/cuda/scanner.hpp"

namespace everypair::detail::tensor {
namespace {

// Up to here, reading the input once for every eight queries costs less than packing it.
constexpr std::int64_t kFewQueries = 32;

// Of four warps, on the largest cards.
constexpr std::int64_t kTeamsAtOnce = 528;

// A share is at least so many slabs, to outweigh its start, unless that leaves the card idle, and at most so many
// blocks, to keep a launch's tail short.
constexpr std::int64_t kLeastShareSlabs = 8;
constexpr std::int64_t kMostShareBlocks = 256;

CoreKind kind_for(const BitPairs& pairs) {
  if (!pairs.one_set && pairs.queries.rows <= kFewQueries) return CoreKind::few;
  return pairs.metric == Metric::hamming && pairs.width <= kStepBits ? CoreKind::narrow : CoreKind::wide;
}

int steps_for(const BitPairs& pairs, CoreKind kind) {
  if (kind == CoreKind::narrow) return pairs.width <= kStepBits / 2 ? 1 : 2;
  const int steps = std::max(steps_of(pairs.input.known) + steps_of(pairs.input.bits), 1);
  return steps <= 2 ? steps : static_cast<int>(ceil_div(steps, kStageSlabs)) * kStageSlabs;
}

}  // namespace

Scanner::Scanner(const Device& device, const BitPairs& pairs)
    : device_(device), pairs_(pairs), kind_(kind_for(pairs)), steps_(steps_for(pairs, kind_)) {}

std::int64_t Scanner::bytes_of(std::int64_t rows) const {
  if (kind_ == CoreKind::few) return 0;
  const std::int64_t slab = kind_ == CoreKind::narrow ? sizeof(NarrowSlab) : sizeof(WideSlab);
  return (ceil_div(rows, kBlockColumns) * steps_ + kStageSlabs) * slab;
}

Buffer<uint4> Scanner::slabs_for(const std::string& label, std::int64_t rows) const {
  return device_.allocate<uint4>("bits::" + label, bytes_of(rows) / std::int64_t{sizeof(uint4)});
}

std::int64_t Scanner::bytes() const {
  return bytes_of(pairs_.input.rows) + (pairs_.one_set ? 0 : bytes_of(pairs_.queries.rows));
}

void Scanner::allocate() {
  input_ = slabs_for("input_slabs", pairs_.input.rows);
  queries_ = pairs_.one_set ? input_ : slabs_for("query_slabs", pairs_.queries.rows);
}

void Scanner::pack() {
  pack(pairs_.input, EveryRow{}, pairs_.input.rows, input_);
  if (!pairs_.one_set) pack(pairs_.queries, EveryRow{}, pairs_.queries.rows, queries_);
}

std::int64_t Scanner::team_rows() const {
  if (kind_ == CoreKind::few) return FewCore::kRows;
  return kind_ == CoreKind::narrow ? kNarrowRows : WideCore::kRows;
}

Shares Scanner::cut(const Area& area, std::int64_t blocks) const {
  const auto down = [&](std::int64_t height) { return ceil_div(area.end_row - area.top(), height); };
  const std::int64_t across = ceil_div(area.blocks(), blocks);
  std::int64_t height = team_rows();
  while (kind_ == CoreKind::narrow && height > kLayerRows && down(height) * across < kTeamsAtOnce) height /= 2;
  return {area, static_cast<RowNumber>(height), static_cast<RowNumber>(blocks * kBlockColumns),
          static_cast<RowNumber>(down(height))};
}

Shares Scanner::cut(const Area& area) const {
  const Area trimmed = area.trimmed();
  if (trimmed.empty()) return {trimmed};
  const std::int64_t down = ceil_div(trimmed.end_row - trimmed.top(), team_rows());
  const auto blocks_for = [&](std::int64_t teams) { return ceil_div(trimmed.blocks(), ceil_div(teams, down)); };
  const std::int64_t least = kind_ == CoreKind::few
                                 ? FewCore::kWarps
                                 : std::clamp<std::int64_t>(kLeastShareSlabs / steps_, 1, blocks_for(kTeamsAtOnce));
  // Half of a triangle's shares are empty.
  const std::int64_t teams = kTeamsAtOnce * (area.pairing == Pairing::upper ? 32 : 12);
  const std::int64_t blocks = std::clamp(blocks_for(teams), least, kMostShareBlocks);
  // Whole stages, where there are several.
  return cut(trimmed, blocks > kStageSlabs ? ceil_div(blocks, kStageSlabs) * kStageSlabs : blocks);
}

Measure Scanner::measure() const {
  return {.depth = steps_ * kStepBits,
          .factor = pairs_.metric == Metric::snp ? 1 : 2,
          .fraction_bits = pairs_.scale.fraction_bits()};
}

FewCore Scanner::few_core(const Operands& operands) const {
  return {pairs_.queries, pairs_.input, measure(), operands.chosen};
}

WideCore Scanner::wide_core(const Operands& operands) const {
  return {reinterpret_cast<const WideSlab*>(operands.queries), reinterpret_cast<const WideSlab*>(operands.input),
          measure(), steps_, steps_of(pairs_.input.known)};
}

}  // namespace everypair::detail::tensor
