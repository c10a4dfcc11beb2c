// What the engines of points ask of the hardware: a direct loop over every pair, a tree's traversal, and perhaps a
// filter.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/points/bounds.hpp"
#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/reducers/hit_sort.hpp"

namespace everypair::detail::points {

// Up to this many queries do not repay packing the input.
inline constexpr std::int64_t kFewQueries = 16;

// Computes every pair's value, and offers it.
struct DirectPass {
  Pairs pairs;
  AnyReducer reducer;
  Blocks blocks;
  const std::uint32_t* strips = nullptr;  // where set, only these strips of the blocks
  std::int64_t listed = 0;
};

// Whole blocks, and some rows more that a kernel may read.
EVERYPAIR_FUNCTION std::int64_t padded_rows(std::int64_t rows) {
  return ceil_div(rows + 32, kBlockColumns) * kBlockColumns;
}

// Rounds the rows of one side, and bounds them. It writes all of `padded_rows`.
struct PackPass {
  Side side;
  Frame frame;
  RowBounds bounds;
  bool as_columns;
  void* packed;
};

struct FilterSide {
  const void* packed;
  const float* low;
  const float* reach;  // `low`, less the most that a pair may cost to matter to this row
};

// A pair that the filter let through, by its places.
struct alignas(16) Survivor {
  enum Use : std::uint32_t { kNone, kForRow, kForColumn, kForBoth };

  std::uint32_t row;
  std::uint32_t column;
  float product;
  std::uint32_t use;
};

// Each thread of a CPU, or warp of a GPU, fills a segment of its own.
struct Survivors {
  Survivor* entries;
  std::uint32_t* counts;  // of each segment; null where all are full
  std::int64_t segments;
  std::int64_t capacity;  // of a segment, which holds at least a strip
  std::int64_t longest;   // no count is higher

  EVERYPAIR_FUNCTION std::int64_t count(std::int64_t segment) const {
    return counts != nullptr ? counts[segment] : longest;
  }
};

struct FilterTotals {
  std::uint32_t longest;  // of the counts. Above the capacity, survivors were lost.
  std::uint32_t dense_strips;
};

// A pair with the product p survives where p - low(column) >= reach(row), or `for_both_rows` where
// p - reach(column) >= low(row). A strip with more than about `most_share` of survivors is listed in their place. The
// counts and totals start at 0.
struct FilterPass {
  FilterSide rows;
  FilterSide columns;
  std::int64_t dimensions;
  Blocks blocks;
  bool for_both_rows;
  double most_share;
  Survivors survivors;
  Survivor::Use use;
  std::uint32_t* dense_strips;
  FilterTotals* totals;
  void* scratch;
};

// Computes the value of each survivor that has a use, and offers it.
struct RefinePass {
  Pairs pairs;
  AnyReducer reducer;
  Survivors survivors;

  EVERYPAIR_FUNCTION void offer(RowNumber i, RowNumber j, std::uint32_t use, double sum) const {
    const double value = pairs.value_of(sum, i, j);
    const bool swaps = use == Survivor::kForColumn;
    pairs.offer(reducer, swaps ? j : i, swaps ? i : j, value, use == Survivor::kForBoth);
  }
};

// Tuned loops in place of the portable kernels of candidate_lists.hpp. `refine` offers the exact value of every
// candidate that may still count.
struct AppendCandidates;
struct TightenThresholds;
struct ListLoops {
  void (*append)(const Device& device, const AppendCandidates& pass);
  void (*tighten)(const Device& device, const TightenThresholds& pass);
  void (*refine)(const Device& device, const TightenThresholds& pass, const AnyReducer& reducer);
};

// The same with a GPU's team for each row, which then needs no heap. `fill` moves candidates into the free places of
// the exact lists, and leaves the rest.
struct TeamListLoops {
  std::int64_t most_capacity;
  void (*tighten)(const Device& device, const TightenThresholds& pass);
  void (*fill)(const Device& device, const TightenThresholds& pass);
};

struct FilterLoops {
  const char* name;
  int strip_rows;
  bool packs_sides_alike;
  std::int64_t scratch_bytes;  // for each segment
  Rounding (*rounding)(std::int64_t dimensions);
  std::int64_t (*row_bytes)(std::int64_t dimensions);
  std::int64_t (*segments)(const Device& device);
  void (*pack)(const Device& device, const PackPass& pass);
  void (*filter)(const Device& device, const FilterPass& pass);
  void (*refine)(const Device& device, const RefinePass& pass);

  // Of a unit of bytes: one of 16 bits, for rows whose few large elements would leave the rest no digits.
  const FilterLoops* finer = nullptr;

  const ListLoops* lists = nullptr;
  const TeamListLoops* by_teams = nullptr;
};

struct TreePass;
void traverse_portably(const Device& device, const TreePass& pass);

struct Loops {
  const char* name;
  void (*direct)(const Device& device, const DirectPass& pass);
  const FilterLoops* filter = nullptr;
  void (*traverse)(const Device& device, const TreePass& pass) = traverse_portably;
  const Hit* (*sort_hits)(const Device& device, const Patch& patch, Hit* hits, Hit* spare,
                          std::int64_t count) = sort_by_place;
};

const Loops& portable_loops();
const Loops& tuned_loops();

}  // namespace everypair::detail::points
