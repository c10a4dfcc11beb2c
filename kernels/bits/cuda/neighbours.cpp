// Chooses between short lists and pools, and leads the pools through ever longer runs of columns.
#include "everypair/kernels/bits/cuda/neighbours.hpp"

#include <bit>
#include <cmath>

#include "everypair/kernels/bits/cuda/long_lists.hpp"

namespace everypair::detail::tensor {
namespace {

// Whole rows need this many to fill the card, unless they are too short for that to matter.
constexpr std::int64_t kRowsThatFill = 1 << 14;
constexpr std::int64_t kShortRowSlabs = 512;

constexpr std::int64_t kPooledKeys = 1 << 25;

// A launch costs about as much as this many hits in all, or in one row.
constexpr std::int64_t kHitsOfLaunch = 1 << 18;
constexpr std::int64_t kHitsOfRow = 1 << 11;
constexpr std::int64_t kLeastGrowth = 4;

std::int64_t growth_for(std::int64_t rows, std::int64_t k) {
  return std::max(std::min(kHitsOfLaunch / rows, kHitsOfRow) / k, kLeastGrowth);
}

// Columns in random order bring k (growth - 1) hits on average, and more than this about once in a million times.
std::int64_t capacity_for(std::int64_t k, std::int64_t growth) {
  const auto most = k + 6 * std::llround(std::sqrt(static_cast<double>(k))) + 8;
  return std::max<std::int64_t>(most * (growth - 1), kBlockColumns);
}

// Where the launch that follows `done` columns ends. The first cannot overflow, and the others grow alike.
std::int64_t next_end(std::int64_t done, std::int64_t columns, std::int64_t capacity, std::int64_t growth) {
  if (done == 0) return columns <= capacity ? columns : capacity / kBlockColumns * kBlockColumns;
  const double ratio = static_cast<double>(columns) / static_cast<double>(done);
  const double launches = std::ceil(std::log(ratio) / std::log(static_cast<double>(growth)));
  const std::int64_t end = std::llround(static_cast<double>(done) * std::pow(ratio, 1 / launches));
  return std::min(pieces_of(end, kBlockColumns) * kBlockColumns, columns);
}

NeighbourKey used_bits_of(const BitPairs& pairs) {
  const auto up_to = [](std::uint64_t most) { return (std::uint64_t{1} << std::bit_width(most)) - 1; };
  return up_to(pairs.max_score) << pairs.scale.row_bits() | up_to(pairs.input.rows);
}

}  // namespace

NeighbourSearch::NeighbourSearch(const Scanner& scanner, std::int64_t k)
    : scanner_(scanner),
      k_(k),
      growth_(growth_for(scanner.pairs().queries.rows, k)),
      capacity_(std::min(capacity_for(k, growth_), scanner.pairs().input.rows)),
      pools_(std::clamp<std::int64_t>(kPooledKeys / (capacity_ + k), 1, scanner.pairs().queries.rows)) {
  if (k <= kLanes) pools_ = std::min(pools_, kRowsThatFill);
}

std::int64_t NeighbourSearch::bytes() const {
  return pools_ * (capacity_ + k_ + 2) * static_cast<std::int64_t>(sizeof(NeighbourKey));
}

void NeighbourSearch::allocate() {
  keys_ = device_array<NeighbourKey>("pools", pools_ * (capacity_ + k_));
  bounds_ = device_array<NeighbourKey>("pool_bounds", pools_);
  counts_ = device_array<std::uint32_t>("pool_counts", pools_);
  rounds_ = device_array<std::uint32_t>("pool_rounds", pools_);
  overflows_ = decltype(overflows_)("everypair::bits::pool_overflows");
}

void NeighbourSearch::search(const Area& area, const NeighbourLists& lists) const {
  const bool fills = area.rows() >= kRowsThatFill || std::int64_t{area.blocks()} * scanner_.steps() <= kShortRowSlabs;
  if (k_ <= kLanes && scanner_.kind() != CoreKind::few && fills) return search_whole_rows(area, lists);
  for (Area some = area; some.first_row < area.end_row; some.first_row = some.end_row) {
    some.end_row = std::min<std::int64_t>(some.first_row + pools_, area.end_row);
    search_with_pools(some, lists);
  }
}

void NeighbourSearch::search_whole_rows(const Area& area, const NeighbourLists& lists) const {
  constexpr const char* kLabel = "everypair::bits::neighbours";
  Kokkos::parallel_for("everypair::bits::sort_lists", EachRow(scanner_.space(), area.first_row, area.end_row),
                       SortShortList{lists});
  const ShortLists work{scanner_.pairs(), lists};
  if (scanner_.kind() == CoreKind::wide) {
    scanner_.launch<InsertNeighbours<false>>(kLabel, scanner_.wide_core(), work, whole_rows(area, WideCore::kRows));
    return;
  }
  const std::int64_t layers = pieces_of(area.rows(), kLayerRows * kTeamsAtOnce);
  const Shares shares = whole_rows(area, std::min<std::int64_t>(layers * kLayerRows, kNarrowRows));
  const auto k = static_cast<int>(k_);
  if (scanner_.steps() == 1) {
    scanner_.launch<InsertNeighbours<true>>(kLabel, SeededNarrowCore<1>{scanner_.narrow_core<1>(), k}, work, shares);
  } else {
    scanner_.launch<InsertNeighbours<true>>(kLabel, SeededNarrowCore<2>{scanner_.narrow_core<2>(), k}, work, shares);
  }
}

void NeighbourSearch::search_with_pools(const Area& area, const NeighbourLists& lists) const {
  const Kokkos::Cuda& space = scanner_.space();
  Pools pools{.first_row = area.first_row,
              .capacity = static_cast<std::uint32_t>(capacity_),
              .pitch = capacity_ + k_,
              .keys = keys_.data(),
              .counts = counts_.data(),
              .bounds = bounds_.data(),
              .rounds = rounds_.data()};
  Kokkos::parallel_for("everypair::bits::open_pools", EachRow(space, 0, area.rows()), OpenPool{pools, lists});
  overflows_() = 0;
  for (std::int64_t done = 0; done < area.columns();) {
    Area part = area;
    part.first_column = area.first_column + done;
    done = next_end(done, area.columns(), capacity_, growth_);
    part.end_column = area.first_column + done;
    do {
      scanner_.scan<Gather<FillPools>>("everypair::bits::fill_pools", {scanner_.pairs(), pools}, part);
      launch_teams("everypair::bits::drain_pools", space, area.rows(), DrainPool::kWarps,
                   DrainPool{pools, lists, used_bits_of(scanner_.pairs()), overflows_.data()});
      space.fence();
      pools.repeat = overflows_() == ++pools.round;
    } while (pools.repeat);
  }
  launch_teams("everypair::bits::sort_long_lists", space, area.rows(), SortLongList::warps_for(k_),
               SortLongList{lists, area.first_row});
}

}  // namespace everypair::detail::tensor
