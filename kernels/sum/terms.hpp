// The small kernels that bring a table into the form that the tiles read.
#pragma once
#include <Kokkos_Core.hpp>
#include <cmath>

#include "everypair/kernels/sum/work.hpp"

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

// The rows at each place of a spatial plan, on the device. Without any, each row is at its own.
struct RowOrder {
  std::int64_t places = 0;
  const std::uint32_t* rows = nullptr;
};

// Padding repeats the last row: zeros could send the functor down a slow path.
template <class Real>
struct PackTerm {
  TermLayout layout;
  int term;
  int terms;
  const Real* values;
  bool is_shared;  // one value serves all rows
  RowOrder order;
  Real* packed;

  KOKKOS_FUNCTION void operator()(std::int64_t place) const {
    const std::int64_t held = place < order.places ? place : order.places - 1;
    packed[layout.place(place, term, terms)] =
        values[is_shared ? 0 : (order.rows != nullptr ? order.rows[held] : held)];
  }
};

// Turns what listed pairs give their two rows into that times each weight of the other row. One thread for each result.
template <class Real>
struct WeighListed {
  ListWork work;
  const Real* factors;  // as `work` would have them for one channel
  bool gives_columns;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    constexpr TermLayout kLayout = kWeightLayout;
    const int weights = work.products.weights;
    const bool is_column = n / work.count >= weights;
    const ListedPair pair = work.pairs[n % work.count];
    const auto place = kLayout.place(is_column && gives_columns ? pair.i : pair.j,
                                     static_cast<int>(n / work.count % weights), weights);
    static_cast<Real*>(work.partials)[n] = factors[(is_column ? work.count : 0) + n % work.count] *
                                           static_cast<const Real*>(work.products.weight_values)[place];
  }
};

}  // namespace everypair::detail
