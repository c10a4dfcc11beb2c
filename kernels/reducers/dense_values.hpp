// The reducer that stores every value of a patch, and a way to fill other columns beside them.
#pragma once
#include "everypair/core/array.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/kernels/patch.hpp"

namespace everypair::detail {

// In (i, j) order with no gaps; where the patch is not `upper`, a row with itself too. Every pair counts, so each
// source has a loop of its own.
struct DenseValues {
  Patch patch;
  void* values;
  int bytes;  // of each: 1, 2 or 4 for a distance of bits, and else 8
};

// A team takes kColumns pairs of one row.
template <class Fill>
struct FillPatch {
  static constexpr std::int64_t kColumns = 4096;

  Patch patch;
  Fill fill;

  EVERYPAIR_FUNCTION std::int64_t teams_across() const {
    return ceil_div(patch.end_column - patch.first_column_of(patch.first_row), kColumns);
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const std::int64_t i = patch.first_row + team.league_rank() / teams_across();
    const std::int64_t left = patch.first_column_of(i) + team.league_rank() % teams_across() * kColumns;
    const std::int64_t end = left + kColumns < patch.end_column ? left + kColumns : patch.end_column;
    const std::int64_t start = patch.pairs_before(i) - patch.first_column_of(i);
    const Fill own = fill;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, left, end > left ? end : left),
                         [&](std::int64_t j) { own(start + j, i, j); });
  }
};

// Calls `fill(place, i, j)` for each pair.
template <class Fill>
void fill_patch(const Device& device, const std::string& label, const Patch& patch, const Fill& fill) {
  const FillPatch<Fill> kernel{patch, fill};
  device.for_each_team(label, (patch.end_row - patch.first_row) * kernel.teams_across(), kernel);
}

struct ListRowNumbers {
  std::int64_t* rows;
  std::int64_t* columns;

  KOKKOS_FUNCTION void operator()(std::int64_t place, std::int64_t i, std::int64_t j) const {
    rows[place] = i;
    columns[place] = j;
  }
};

}  // namespace everypair::detail
