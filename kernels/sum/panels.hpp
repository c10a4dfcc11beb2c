// How a CPU cuts a tile into bands, panels and chains. That fixes the order of its additions, which compiled and
// interpreted formulas share. No chain of additions is longer than 64 before it joins another, which is what bounds the
// rounding error.
#pragma once
#include "everypair/kernels/sum/receiver.hpp"
#include "everypair/kernels/sum/scaled_exp.hpp"

namespace everypair::detail {

inline constexpr int kChain = 64;

// So that a panel's terms and partial results fit L1.
template <class Real>
constexpr int panel_columns(int column_terms, int channels) {
  constexpr int kPanelBytes = 20 << 10;
  return power_of_two_within(kPanelBytes / sizeof(Real) / (column_terms + channels), 2 * kWordRows,
                             kChain * Lanes<Real>::kCount);
}

template <class Real>
inline constexpr TermLayout kVectorLayout{.block = Lanes<Real>::kCount};

// The pairs left out of one band of rows and one panel of columns.
template <int kColumns>
class PanelMask {
 public:
  PanelMask() { __builtin_memset(this, 0, sizeof *this); }

  void describe(const Omissions& omissions, std::int64_t top, std::int64_t left, int height, int width) {
    for (int row = 0; row < kBandRows && any_; ++row) {
      if (marked_[row] != 0) __builtin_memset(words_[row], 0, sizeof words_[row]);
      marked_[row] = 0;
    }
    any_ = false;
    for (int first = 0; first < height; first += kWordRows) {
      const int end_row = first + kWordRows < height ? first + kWordRows : height;
      const RowSummary rows = omissions.summary(top + first, kWordRows);
      for (int column = 0; column < width; column += kWordRows) {
        if (!omissions.may_omit(rows, top + first, left + column)) continue;
        for (int row = first; row < end_row; ++row) {
          mark(row, column, omissions.word(top + row, left + column));
        }
      }
    }
    const std::uint64_t* end = omissions.end_of_skips(top);
    for (const std::uint64_t* skip = omissions.first_skip(top, left); skip != end; ++skip) {
      const std::int64_t column = Omissions::column_of(*skip) - left;
      if (column >= width) break;
      mark(Omissions::row_in_band(*skip), static_cast<int>(column), 1U << column % kWordRows);
    }
  }

  EVERYPAIR_FUNCTION bool touches(int first_row, int rows) const {
    std::uint32_t bits = 0;
    for (int row = 0; row < rows; ++row) bits |= marked_[first_row + row];
    return bits != 0;
  }

  EVERYPAIR_FUNCTION unsigned kept_from(int row, unsigned column) const {
    return ~words_[row][column / kWordRows] >> column % kWordRows;
  }

 private:
  void mark(int row, int column, std::uint32_t bits) {
    words_[row][column / kWordRows] |= bits;
    marked_[row] |= bits;
    any_ = true;
  }

  std::uint32_t words_[kBandRows][kColumns / kWordRows];
  std::uint32_t marked_[kBandRows];
  bool any_;
};

template <class Real>
bool are_finite(const Real* values, int count) {
  using T = Lanes<Real>;
  MaskOf<T> finite = true;
  EVERYPAIR_ROLLED
  for (int k = 0; k < count; k += T::kCount)
    finite = finite && math::abs(T::load(values + k)) < T(__builtin_huge_val());
  return math::all(finite);
}

// Clears the tile's partial results, and calls `chain(first_row, first_column, columns)` for each kChain rows and each
// panel, which `mask` then describes. A scaled form gives up, and returns false, soon after it overflows.
template <template <class> class Reducer, class Functor, class Mask, class Chain>
EVERYPAIR_FUNCTION bool sweep_panels(const TileWork& work, const Tile<Functor>& tile, int channels, int most_columns,
                                     bool scaled, Mask& mask, const Chain& chain) {
  using T = Lanes<typename Functor::Real>;
  const int partials = 2 * channels * work.side;
  const Reducer<T> reducer(work.reduction);
  const T nothing = reducer.close(reducer.start());
  EVERYPAIR_ROLLED
  for (int k = 0; k < partials; k += T::kCount) nothing.store(tile.row_partials + k);
  for (int band = 0; band < tile.height; band += kBandRows) {
    const int end_row = band + kBandRows < tile.height ? band + kBandRows : tile.height;
    const int width = tile.width_before(band + kBandRows);
    for (int panel = 0, panel_width = 0; panel < width; panel += panel_width) {
      // The diagonal starts a panel of its own, so that less is masked.
      const int end_column = tile.diagonal && panel < band ? band : width;
      panel_width = end_column - panel < most_columns ? end_column - panel : most_columns;
      mask.describe(work.omissions, tile.top + band, tile.left + panel, end_row - band, panel_width);
      for (int row = band; row < end_row; row += kChain) chain(row, panel, panel_width);
      if (scaled && !are_finite(tile.row_partials, partials)) return false;
    }
  }
  if (!scaled) return true;
  EVERYPAIR_ROLLED
  for (int k = 0; k < partials; k += T::kCount) {
    (T::load(tile.row_partials + k) * T(1 / kScale<T>)).store(tile.row_partials + k);
  }
  return true;
}

}  // namespace everypair::detail
