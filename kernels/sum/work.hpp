// What the loops of a SumKernel are given: terms, the pairs to leave out, and room for partial results.
#pragma once
#include <cstdint>

#include "everypair/kernels/sum/kernel.hpp"
#include "everypair/kernels/tile_grid.hpp"

namespace everypair::detail {

class Device;

// Pairs are left out by the bit, a word of 32 columns at a time.
inline constexpr int kWordRows = 32;
// Listed skips are filed by bands of rows. Tiles are whole bands, and every array is padded to whole bands.
inline constexpr int kBandRows = 256;
constexpr std::int64_t padded_rows(std::int64_t rows) { return (rows + kBandRows - 1) / kBandRows * kBandRows; }

// A warp reads one packet of each of its rows in a single load.
template <class Real>
inline constexpr TermLayout kPacketLayout{.block = kWordRows, .packet = 16 / sizeof(Real)};

// What the rows of one word, or of several, have in common.
struct RowSummary {
  std::uint32_t present = ~0U;  // neither dropped nor padding
  std::uint32_t least_group = ~0U;
  std::uint32_t greatest_group = 0;  // below the least where there are no groups

  EVERYPAIR_FUNCTION void include(const RowSummary& other) {
    present &= other.present;
    least_group = other.least_group < least_group ? other.least_group : least_group;
    greatest_group = other.greatest_group > greatest_group ? other.greatest_group : greatest_group;
  }
};

struct Omissions {
  const RowSummary* row_words = nullptr;
  const RowSummary* column_words = nullptr;
  const std::uint32_t* row_groups = nullptr;  // null where there are none
  const std::uint32_t* column_groups = nullptr;
  const std::uint64_t* skips = nullptr;  // column * kBandRows + row in the band, ascending within each band
  const std::int64_t* band_starts = nullptr;
  bool triangle = false;

  EVERYPAIR_FUNCTION RowSummary summary(std::int64_t first_row, int rows) const {
    RowSummary all;
    for (int row = 0; row < rows; row += kWordRows) all.include(row_words[(first_row + row) / kWordRows]);
    return all;
  }

  // False where `word` is sure to be 0 for all the rows that `rows` describes.
  EVERYPAIR_FUNCTION bool may_omit(const RowSummary& rows, std::int64_t first_row, std::int64_t first_column) const {
    const RowSummary columns = column_words[first_column / kWordRows];
    return (rows.present & columns.present) != ~0U || (triangle && first_column + kWordRows > first_row) ||
           (rows.least_group <= columns.greatest_group && columns.least_group <= rows.greatest_group);
  }

  // Bit k says that the pair (row, first_column + k) is left out, for any reason but being listed.
  EVERYPAIR_FUNCTION std::uint32_t word(std::int64_t row, std::int64_t first_column) const {
    const bool present = (row_words[row / kWordRows].present >> row % kWordRows & 1) != 0;
    if (!present || (triangle && row <= first_column)) return ~0U;
    const RowSummary columns = column_words[first_column / kWordRows];
    std::uint32_t bits = ~columns.present;
    if (triangle && row < first_column + kWordRows) bits |= ~0U << (row - first_column);
    if (row_groups == nullptr) return bits;
    const std::uint32_t group = row_groups[row];
    if (group < columns.least_group || group > columns.greatest_group) return bits;
    for (int k = 0; k < kWordRows; ++k) bits |= std::uint32_t{column_groups[first_column + k] == group} << k;
    return bits;
  }

  // The first listed skip of the row's band at this column or beyond.
  EVERYPAIR_FUNCTION const std::uint64_t* first_skip(std::int64_t row, std::int64_t column) const {
    std::int64_t low = band_starts[row / kBandRows];
    std::int64_t high = band_starts[row / kBandRows + 1];
    while (low < high) {
      const std::int64_t middle = (low + high) / 2;
      if (column_of(skips[middle]) < column) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return skips + low;
  }
  EVERYPAIR_FUNCTION const std::uint64_t* end_of_skips(std::int64_t row) const {
    return skips + band_starts[row / kBandRows + 1];
  }

  // For any reason.
  EVERYPAIR_FUNCTION bool omits(std::int64_t row, std::int64_t column) const {
    if ((word(row, column - column % kWordRows) >> column % kWordRows & 1) != 0) return true;
    for (const std::uint64_t* skip = first_skip(row, column); skip != end_of_skips(row) && column_of(*skip) == column;
         ++skip) {
      if (row_in_band(*skip) == row % kBandRows) return true;
    }
    return false;
  }

  EVERYPAIR_FUNCTION static std::int64_t column_of(std::uint64_t skip) {
    return static_cast<std::int64_t>(skip / kBandRows);
  }
  EVERYPAIR_FUNCTION static int row_in_band(std::uint64_t skip) { return static_cast<int>(skip % kBandRows); }
};

// Partial results of min, max and logsumexp are those of max or logsumexp after these signs. Sums ignore them.
struct Reduction {
  Reduce reduce = Reduce::sum;
  int row_sign = 1;
  int column_sign = 1;
};

// Each row's weights lie together, with zeros to fill whole vectors.
inline constexpr TermLayout kWeightLayout{.block = 1, .packet = 16};

// Positions as cuda/operands.hpp lays them out.
struct SplitRows {
  const void* operands = nullptr;
  const void* sizes = nullptr;
};

// What a kernel for products takes in loops of its own, and not among its functor's terms. That functor reads the
// position's r2 and dot from a third argument. With weights, it has one channel, and each weight gives one.
struct Products {
  int axes = 0;
  const void* row_positions = nullptr;  // in the layout of the terms
  const void* column_positions = nullptr;
  bool reads_square = false;
  bool reads_dot = false;

  int weights = 0;
  const void* weight_values = nullptr;  // of the rows j

  // For tensor cores.
  SplitRows split_rows{};
  SplitRows split_columns{};
  const void* split_weights = nullptr;
};

inline constexpr int kAxisChain = 64;  // additions, before they join a position's r2 or dot

struct PairWork {
  const Device* device = nullptr;
  const void* functor = nullptr;  // in host memory
  const void* row_terms = nullptr;
  const void* column_terms = nullptr;
  void* partials = nullptr;
  Reduction reduction;
  const void* code = nullptr;  // the kernel's
  Products products{};

  template <class Functor>
  Functor copy_of_functor() const {
    return *static_cast<const Functor*>(functor);
  }
};

// Tile `first_tile + n` writes `side` partial results for each channel of its rows, then the same for its columns.
// Those of padding mean nothing.
struct TileWork : PairWork {
  TileGrid grid;
  std::int64_t first_tile = 0;
  int side = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Omissions omissions;
};

// One tile of a batch: where it lies, how much of it is not padding, and where its partial results go.
template <class Functor>
struct Tile {
  using Real = typename Functor::Real;

  EVERYPAIR_FUNCTION Tile(const TileWork& work, std::int64_t index, int channels = Functor::kChannels) {
    const TilePlace place = work.grid.place(work.first_tile + index);
    top = place.row * work.side;
    left = place.column * work.side;
    height = static_cast<int>(work.rows - top < work.side ? work.rows - top : work.side);
    width = static_cast<int>(work.columns - left < work.side ? work.columns - left : work.side);
    diagonal = work.grid.is_triangle() && top == left;
    row_partials = static_cast<Real*>(work.partials) + index * 2 * channels * work.side;
    column_partials = row_partials + channels * work.side;
  }

  // The columns that the rows before `end_row` pair with.
  EVERYPAIR_FUNCTION int width_before(int end_row) const { return diagonal && end_row < width ? end_row : width; }

  std::int64_t top;
  std::int64_t left;
  int height;
  int width;
  bool diagonal;
  Real* row_partials;
  Real* column_partials;
};

struct ListedPair {
  std::uint32_t i;
  std::uint32_t j;
};

// Writes `count` values for each channel of the rows i, then the same for the rows j.
struct ListWork : PairWork {
  const ListedPair* pairs = nullptr;
  std::int64_t count = 0;
};

// A spatial plan orders the rows, and gives each cluster of them a list of partners, which is cut into segments.
inline constexpr int kClusterRows = 16;
inline constexpr int kSegmentPartners = 1024;

struct alignas(8) Partner {
  std::uint32_t place;  // in the order of the plan
  std::uint32_t lanes;  // bit k: the cluster's row k meets it, as row i; kClusterRows bits higher: as row j
};

struct Segment {
  std::int64_t first;  // among the partners
  std::uint32_t count;
  std::uint32_t cluster;
};

// Where the lists of a batch of clusters lie. Each has room for all that it might hold, so most of the segments after a
// list's first are empty. Those are numbered apart, ahead of the first ones, so that a GPU's warps are full or idle.
struct ListRooms {
  const std::int64_t* room_before = nullptr;  // for each cluster of the plan, in partners
  std::int64_t first_cluster = 0;
  std::int64_t end_cluster = 0;

  EVERYPAIR_FUNCTION std::int64_t first_partner(std::int64_t cluster) const {
    return room_before[cluster] - room_before[first_cluster];
  }
  EVERYPAIR_FUNCTION std::int64_t clusters() const { return end_cluster - first_cluster; }
  EVERYPAIR_FUNCTION std::int64_t segments() const { return later_before(end_cluster) + clusters(); }
  EVERYPAIR_FUNCTION std::int64_t segments_of(std::int64_t cluster) const {
    return 1 + later_before(cluster + 1) - later_before(cluster);
  }

  // The number of the cluster's segment k.
  EVERYPAIR_FUNCTION std::int64_t segment(std::int64_t cluster, std::int64_t k) const {
    return k == 0 ? later_before(end_cluster) + cluster - first_cluster : later_before(cluster) + k - 1;
  }

  EVERYPAIR_FUNCTION std::int64_t later_before(std::int64_t cluster) const {
    return first_partner(cluster) / kSegmentPartners;
  }
};

// The terms are in the order of the plan. A segment that is not empty writes kClusterRows partial results for each
// channel of what its rows receive as rows i, and with two sides then the same for what they receive as rows j.
struct NearWork : PairWork {
  const Segment* segments = nullptr;
  const Partner* partners = nullptr;
  int sides = 1;
};

}  // namespace everypair::detail
