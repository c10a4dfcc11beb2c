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

// A bin for each distance, or those of ScoreScale::bin. Every pair counts, so each source has a loop of its own.
struct HistogramBins {
  std::uint64_t* counts;
  std::int64_t bins;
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
