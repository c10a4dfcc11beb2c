// The reducers that only count, and the kernels that merge and list their counters.
#pragma once
#include <Kokkos_Core.hpp>

#include "everypair/kernels/reducers/scores.hpp"

namespace everypair::detail {

// For each row, the rows that pass the limit with it.
struct RowCounts {
  static constexpr bool kRanksBothRows = false;

  std::uint32_t* counts;

  EVERYPAIR_FUNCTION static Threshold threshold(RowNumber /*i*/, RowNumber /*j*/) { return kAllPass; }

  template <class Pair>
  EVERYPAIR_FUNCTION void take(const Pair& pair) const {
    Kokkos::atomic_add(counts + pair.i, std::uint32_t{1});
    if (pair.for_both_rows) Kokkos::atomic_add(counts + pair.j, std::uint32_t{1});
  }
};

// A bin for each distance, or those of ScoreScale::bin, or those between edges. Every pair may count, so each source
// has a loop of its own.
struct HistogramBins {
  std::uint64_t* counts;
  std::int64_t bins;
  const double* edges = nullptr;  // one more than the bins, ascending

  // -1 outside the edges. A bin holds its lower edge, and the last its upper one too.
  EVERYPAIR_FUNCTION std::int64_t bin_of(double value) const {
    if (!(value >= edges[0] && value <= edges[bins])) return -1;
    std::int64_t bin = 0;
    for (std::int64_t left = bins; left > 1; left -= left / 2) bin += edges[bin + left / 2] <= value ? left / 2 : 0;
    return bin;
  }
};

template <class Count>
struct AddAtPlaces {
  Count* counts;
  const RowNumber* places;
  const Count* more;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { counts[places[n]] += more[n]; }
};

template <class Count>
struct ListCounts {
  const Count* counts;
  std::int64_t* column;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { column[n] = static_cast<std::int64_t>(counts[n]); }
};

}  // namespace everypair::detail
