// Packs the rows, and sizes the teams' shares.
#include "everypair/kernels/bits/cuda/scanner.hpp"

namespace everypair::detail::tensor {
namespace {

// Up to here, reading the input once for every eight queries costs less than packing it.
constexpr std::int64_t kFewQueries = 32;

// A share is at least so many slabs, to outweigh its start, and at most so many blocks, to keep a launch's tail short.
constexpr std::int64_t kLeastShareSlabs = 8;
constexpr std::int64_t kMostShareBlocks = 256;

CoreKind kind_for(const BitPairs& pairs) {
  if (!pairs.one_set && pairs.queries.rows <= kFewQueries) return CoreKind::few;
  return pairs.metric == Metric::hamming && pairs.width <= kStepBits ? CoreKind::narrow : CoreKind::wide;
}

int steps_for(const BitPairs& pairs, CoreKind kind) {
  if (kind == CoreKind::narrow) return pairs.width <= kStepBits / 2 ? 1 : 2;
  const int steps = std::max(steps_of(pairs.input.known) + steps_of(pairs.input.bits), 1);
  return steps <= 2 ? steps : static_cast<int>(pieces_of(steps, kStageSlabs)) * kStageSlabs;
}

}  // namespace

Scanner::Scanner(const Kokkos::Cuda& space, const BitPairs& pairs)
    : space_(space), pairs_(pairs), kind_(kind_for(pairs)), steps_(steps_for(pairs, kind_)) {}

std::int64_t Scanner::bytes_of(const BitSide& side) const {
  if (kind_ == CoreKind::few) return 0;
  const std::int64_t slab = kind_ == CoreKind::narrow ? sizeof(NarrowSlab) : sizeof(WideSlab);
  return (pieces_of(side.rows, kBlockColumns) * steps_ + kStageSlabs) * slab;
}

std::int64_t Scanner::bytes() const { return bytes_of(pairs_.input) + (pairs_.one_set ? 0 : bytes_of(pairs_.queries)); }

void Scanner::allocate() {
  input_ = device_array<uint4>("input_slabs", bytes_of(pairs_.input) / sizeof(uint4));
  queries_ = pairs_.one_set ? input_ : device_array<uint4>("query_slabs", bytes_of(pairs_.queries) / sizeof(uint4));
}

void Scanner::pack() {
  if (kind_ == CoreKind::few) return;
  pack(pairs_.input, input_);
  if (!pairs_.one_set) pack(pairs_.queries, queries_);
}

void Scanner::pack(const BitSide& side, const DeviceArray<uint4>& slabs) const {
  const EachRow rows(space_, 0, pieces_of(side.rows, kBlockColumns) * kBlockColumns);
  if (kind_ == CoreKind::narrow) {
    Kokkos::parallel_for("everypair::bits::pack", rows, PackNarrow{side, slabs_in<NarrowSlab>(slabs), steps_});
  } else {
    Kokkos::parallel_for("everypair::bits::pack", rows,
                         PackWide{side, slabs_in<WideSlab>(slabs), steps_, pairs_.metric == Metric::snp});
  }
}

Shares whole_rows(const Area& area, std::int64_t height) {
  return {area, static_cast<RowNumber>(height), area.columns(),
          static_cast<RowNumber>(pieces_of(area.end_row - area.top(), height))};
}

Shares Scanner::cut(const Area& area, std::int64_t height) const {
  Shares shares = whole_rows(area, height);
  if (area.empty()) return shares;
  // Half of a triangle's shares are empty.
  const std::int64_t teams = kTeamsAtOnce * (area.pairing == Pairing::upper ? 32 : 12);
  const std::int64_t least = std::max<std::int64_t>(kLeastShareSlabs / steps_, kind_ == CoreKind::few ? 4 : 1);
  const std::int64_t blocks =
      std::clamp(pieces_of(area.blocks(), pieces_of(teams, shares.down)), least, kMostShareBlocks);
  shares.span = blocks * kBlockColumns;
  return shares;
}

Measure Scanner::measure() const {
  return {.depth = steps_ * kStepBits,
          .factor = pairs_.metric == Metric::snp ? 1 : 2,
          .fraction_bits = pairs_.scale.fraction_bits()};
}

FewCore Scanner::few_core() const { return {pairs_.queries, pairs_.input, measure()}; }

WideCore Scanner::wide_core() const {
  return {slabs_in<WideSlab>(queries_), slabs_in<WideSlab>(input_), measure(), steps_, steps_of(pairs_.input.known)};
}

}  // namespace everypair::detail::tensor
