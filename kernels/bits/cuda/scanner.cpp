// Packs the rows, and sizes the teams' shares.
#include "everypair/kernels/bits/cuda/scanner.hpp"

#include <vector>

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

// A launch aims at so many teams. Half of a triangle's shares are empty.
constexpr std::int64_t kTeamsOfRectangle = 12 * kTeamsAtOnce;
constexpr std::int64_t kTeamsOfTriangle = 32 * kTeamsAtOnce;

CoreKind kind_for(const BitPairs& pairs) {
  if (!pairs.one_set && pairs.queries.rows <= kFewQueries) return CoreKind::few;
  return pairs.metric == Metric::hamming && pairs.input.bits.words <= kStepWords ? CoreKind::narrow : CoreKind::wide;
}

int steps_for(const BitPairs& pairs, CoreKind kind) {
  if (kind == CoreKind::narrow) return pairs.input.bits.words <= kStepWords / 2 ? 1 : 2;
  const int steps = std::max(steps_of(pairs.input.known) + steps_of(pairs.input.bits), 1);
  return steps <= 2 ? steps : static_cast<int>(ceil_div(steps, kStageSlabs)) * kStageSlabs;
}

}  // namespace

Scanner::Scanner(const Device& device, const BitPairs& pairs, std::shared_ptr<const PackedSlabs> packed)
    : device_(device),
      pairs_(pairs),
      kind_(kind_for(pairs)),
      steps_(steps_for(pairs, kind_)),
      packed_(std::move(packed)) {}

// As one set, whose layout is that for any queries but a few, and those read no packed rows.
std::shared_ptr<const PackedSlabs> Scanner::pack_input(const Device& device, BitPairs pairs) {
  pairs.one_set = true;
  Scanner scanner(device, pairs, nullptr);
  scanner.allocate();
  scanner.pack();
  device.fence();
  const auto packed = std::make_shared<PackedSlabs>();
  packed->slabs = scanner.input_;
  return packed;
}

std::int64_t Scanner::bytes_of(std::int64_t rows) const {
  if (kind_ == CoreKind::few) return 0;
  const std::int64_t slab = kind_ == CoreKind::narrow ? sizeof(NarrowSlab) : sizeof(WideSlab);
  return (ceil_div(rows, kBlockColumns) * steps_ + kStageSlabs) * slab;
}

Buffer<uint4> Scanner::slabs_for(const std::string& label, std::int64_t rows) const {
  return device_.allocate<uint4>("bits::" + label, bytes_of(rows) / std::int64_t{sizeof(uint4)});
}

std::int64_t Scanner::bytes() const {
  return (packed_ ? 0 : bytes_of(pairs_.input.rows)) + (pairs_.one_set ? 0 : bytes_of(pairs_.queries.rows));
}

void Scanner::allocate() {
  input_ = packed_ ? packed_->slabs : slabs_for("input_slabs", pairs_.input.rows);
  queries_ = pairs_.one_set ? input_ : slabs_for("query_slabs", pairs_.queries.rows);
}

void Scanner::pack() {
  if (!packed_) pack(pairs_.input, EveryRow{}, pairs_.input.rows, input_);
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

std::int64_t Scanner::share_blocks(std::int64_t wanted, std::int64_t to_fill_card) const {
  const std::int64_t least =
      kind_ == CoreKind::few ? FewCore::kWarps : std::clamp<std::int64_t>(kLeastShareSlabs / steps_, 1, to_fill_card);
  const std::int64_t blocks = std::clamp(wanted, least, kMostShareBlocks);
  // Whole stages, where there are several.
  return blocks > kStageSlabs ? ceil_div(blocks, kStageSlabs) * kStageSlabs : blocks;
}

Shares Scanner::cut(const Area& area) const {
  const Area trimmed = area.trimmed();
  if (trimmed.empty()) return {trimmed};
  const std::int64_t down = ceil_div(trimmed.end_row - trimmed.top(), team_rows());
  const auto blocks_for = [&](std::int64_t teams) { return ceil_div(trimmed.blocks(), ceil_div(teams, down)); };
  const std::int64_t teams = area.pairing == Pairing::upper ? kTeamsOfTriangle : kTeamsOfRectangle;
  return cut(trimmed, share_blocks(blocks_for(teams), blocks_for(kTeamsAtOnce)));
}

// The copy follows any earlier launch on the same stream, so one buffer serves them all.
ListedShares Scanner::cut_and_upload(std::span<const Area> areas) {
  std::vector<ListedShares::Entry> entries;
  std::int64_t all_blocks = 0;
  for (const Area& area : areas) {
    if (area.trimmed().empty()) continue;
    const Shares single_blocks = cut(area.trimmed(), 1);
    entries.push_back({single_blocks, 0});
    all_blocks += single_blocks.teams();
  }
  if (entries.empty()) return {};

  const std::int64_t blocks = share_blocks(ceil_div(all_blocks, kTeamsOfRectangle), ceil_div(all_blocks, kTeamsAtOnce));
  std::int64_t teams = 0;
  for (ListedShares::Entry& entry : entries) {
    entry = {cut(entry.shares.whole, blocks), static_cast<RowNumber>(teams)};
    teams += entry.shares.teams();
  }
  const std::int64_t count = std::ssize(entries);
  if (count > list_.size()) list_ = device_.allocate<ListedShares::Entry>("bits::listed_shares", 2 * count);
  device_.copy(list_.data(), Place::device, entries.data(), Place::host, count);
  return {list_.data(), static_cast<RowNumber>(count), teams};
}

Measure Scanner::measure() const {
  const int depth = steps_ * kStepBits;
  return {.depth = depth,
          .factor = pairs_.metric == Metric::snp ? 1 : 2,
          .fraction_bits = pairs_.scale.fraction_bits(),
          .similarity = is_similarity(pairs_.metric) ? SimilarityTest::of(bound_of(pairs_), depth) : SimilarityTest{}};
}

FewCore Scanner::few_core(const Operands& operands) const {
  return {pairs_.queries, pairs_.input, measure(), operands.chosen};
}

WideCore Scanner::wide_core(const Operands& operands) const {
  return {reinterpret_cast<const WideSlab*>(operands.queries), reinterpret_cast<const WideSlab*>(operands.input),
          measure(), steps_, steps_of(pairs_.input.known)};
}

}  // namespace everypair::detail::tensor
