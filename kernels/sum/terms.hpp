// The small kernels that bring a table into the form that the tiles read.
#pragma once
#include <Kokkos_Core.hpp>
#include <cmath>

#include "everypair/kernels/sum/kernel.hpp"

namespace everypair::detail {

template <class Real>
struct GatherColumn {
  const Real* first;
  std::int64_t stride;
  Real* column;

  // Counts the NaNs.
  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t& nans) const {
    const Real value = column[row] = first[row * stride];
    nans += std::isnan(value) ? 1 : 0;
  }
};

// Padding repeats the last row: zeros could send the functor down a slow path.
template <class Real>
struct PackTerm {
  TermLayout layout;
  int term;
  int terms;
  const Real* values;
  std::int64_t last;
  Real* packed;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    packed[layout.place(row, term, terms)] = values[row < last ? row : last];
  }
};

}  // namespace everypair::detail
