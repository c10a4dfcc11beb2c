// Rectangles of pairs: what a launch covers, and each team's share of it.
#pragma once
#include "everypair/kernels/bits/cuda/warp.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::tensor {

enum class Pairing : std::uint8_t { all, upper };

struct Area {
  RowNumber first_row;
  RowNumber end_row;
  RowNumber first_column;  // a multiple of kBlockColumns
  RowNumber end_column;
  Pairing pairing;

  static Area of(const Patch& patch) {
    static_assert(Patch::kColumnStep % kBlockColumns == 0);
    return {static_cast<RowNumber>(patch.first_row), static_cast<RowNumber>(patch.end_row),
            static_cast<RowNumber>(patch.first_column), static_cast<RowNumber>(patch.end_column),
            patch.upper ? Pairing::upper : Pairing::all};
  }

  EVERYPAIR_FUNCTION bool empty() const { return first_row >= end_row || first_column >= end_column; }
  EVERYPAIR_FUNCTION RowNumber rows() const { return end_row - first_row; }
  EVERYPAIR_FUNCTION RowNumber columns() const { return end_column - first_column; }
  EVERYPAIR_FUNCTION RowNumber blocks() const { return (columns() + kBlockColumns - 1) / kBlockColumns; }

  // Where the first warp's rows start.
  EVERYPAIR_FUNCTION RowNumber top() const { return first_row / kWarpRows * kWarpRows; }

  EVERYPAIR_FUNCTION bool has_row(RowNumber i) const { return i >= first_row && i < end_row; }

  // Without branches, which would take a lone warp longer than the tests.
  EVERYPAIR_FUNCTION bool has_column(RowNumber i, RowNumber j) const {
    return (j < end_column) & ((j > i) | (pairing == Pairing::all));
  }

  // Whether a warp's rows and a block of columns lie wholly inside.
  EVERYPAIR_FUNCTION bool has_block(RowNumber i, RowNumber j) const {
    return i >= first_row && i + kWarpRows <= end_row && j + kBlockColumns <= end_column &&
           (pairing == Pairing::all || j >= i + kWarpRows);
  }

  // Without the blocks that lie below the diagonal.
  EVERYPAIR_FUNCTION Area trimmed() const {
    const RowNumber diagonal = first_row / kBlockColumns * kBlockColumns;
    Area area = *this;
    if (pairing == Pairing::upper && diagonal > first_column) area.first_column = diagonal;
    return area;
  }
};

// Teams that run at the same time take the same columns, which they then find in the second-level cache.
struct Shares {
  Area whole;
  RowNumber height;
  RowNumber span;
  RowNumber down;

  std::int64_t teams() const { return whole.empty() ? 0 : down * ceil_div(whole.columns(), span); }

  EVERYPAIR_DEVICE Area of(RowNumber team) const {
    const RowNumber top = whole.top() + team % down * height;
    const RowNumber left = whole.first_column + team / down * span;
    return Area{max(top, whole.first_row), min(top + height, whole.end_row), left, min(left + span, whole.end_column),
                whole.pairing}
        .trimmed();
  }
};

// The shares of many areas, numbered one area after another.
struct ListedShares {
  struct Entry {
    Shares shares;
    RowNumber first_team;  // ascending, from 0
  };

  const Entry* entries;  // on the device
  RowNumber count;
  std::int64_t all_teams;

  std::int64_t teams() const { return all_teams; }

  // A binary search, in which every thread takes the same steps.
  EVERYPAIR_DEVICE Area of(RowNumber team) const {
    RowNumber found = 0;
    for (RowNumber size = count; size > 1; size -= size / 2) {
      found += __ldg(&entries[found + size / 2].first_team) <= team ? size / 2 : 0;
    }
    const Entry entry = entries[found];
    return entry.shares.of(team - entry.first_team);
  }
};

}  // namespace everypair::detail::tensor
