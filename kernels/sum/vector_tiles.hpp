// Tiles of a pair sum on CPU vectors, without Kokkos, so that a typed formula compiles quickly.
//
// The functor's arithmetic bounds it. A strip of rows stays in registers while a panel of columns and their partial
// results, which fit L1, pass by a vector at a time. Only a strip that has a pair to leave out takes the masked loop.
// No chain of additions is longer than 64 before it joins another, which is what bounds the rounding error.
#pragma once
#include "everypair/kernels/sum/pair_list.hpp"
#include "everypair/kernels/sum/scaled_exp.hpp"

namespace everypair::detail {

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

template <class Functor, template <class> class Reducer>
class VectorTile {
 public:
  static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
    for (std::int64_t index = first; index < end; ++index) {
      VectorTile tile(work, index);
      if constexpr (!std::is_same_v<Usual, Functor>) {
        if (tile.template sweep<Usual>()) {
          tile.unscale();
          continue;
        }
      }
      tile.template sweep<Functor>();
    }
  }

 private:
  using Real = typename Functor::Real;
  using T = Lanes<Real>;
  using Partial = typename Reducer<T>::Partial;
  using Usual = std::conditional_t<Reducer<T>::kIsSum, typename ScaledFormOf<Functor>::Type, Functor>;

  static constexpr int kLanes = T::kCount;
  static constexpr int kChannels = Functor::kChannels;
  static constexpr int kChain = 64;
  static constexpr int kPanelBytes = 20 << 10;
  static constexpr int kPanel = power_of_two_within(kPanelBytes / sizeof(Real) / (Functor::kColumnTerms + kChannels),
                                                    2 * kWordRows, kChain* kLanes);
  static constexpr int kSumRegisters = sizeof(T) == 64 ? 16 : 8;
  static constexpr int kStrip = Reducer<T>::kIsSum ? power_of_two_within(kSumRegisters / kChannels, 1, 4) : 1;

  VectorTile(const TileWork& work, std::int64_t index) : work_(work), tile_(work, index) {}

  // The scaled form gives up, and returns false, soon after it overflows.
  template <class Form>
  bool sweep() {
    const Reducer<T> reducer(work_.reduction);
    const T nothing = reducer.close(reducer.start());
    EVERYPAIR_ROLLED
    for (int k = 0; k < 2 * kChannels * work_.side; k += kLanes) nothing.store(tile_.row_partials + k);
    for (int band = 0; band < tile_.height; band += kBandRows) {
      const int end_row = band + kBandRows < tile_.height ? band + kBandRows : tile_.height;
      const int width = tile_.width_before(band + kBandRows);
      for (int panel = 0, panel_width = 0; panel < width; panel += panel_width) {
        // The diagonal starts a panel of its own, so that less is masked.
        const int end_column = tile_.diagonal && panel < band ? band : width;
        panel_width = end_column - panel < kPanel ? end_column - panel : kPanel;
        mask_.describe(work_.omissions, tile_.top + band, tile_.left + panel, end_row - band, panel_width);
        for (int row = band; row < end_row; row += kChain) chain<Form>(row, panel, panel_width);
        if (!std::is_same_v<Form, Functor> && !is_finite()) return false;
      }
    }
    return true;
  }

  bool is_finite() const {
    MaskOf<T> finite = true;
    EVERYPAIR_ROLLED
    for (int k = 0; k < 2 * kChannels * work_.side; k += kLanes) {
      finite = finite && math::abs(T::load(tile_.row_partials + k)) < T(__builtin_huge_val());
    }
    return math::all(finite);
  }

  void unscale() {
    EVERYPAIR_ROLLED
    for (int k = 0; k < 2 * kChannels * work_.side; k += kLanes) {
      (T::load(tile_.row_partials + k) * T(1 / kScale<T>)).store(tile_.row_partials + k);
    }
  }

  // kChain rows against one panel. Only the usual form gets the loop without masks, which is slow to compile.
  template <class Form>
  void chain(int first_row, int panel, int width) {
    const Reducer<T> reducer(work_.reduction);
    const int vectors = (width + kLanes - 1) / kLanes;
    EVERYPAIR_ROLLED
    for (int k = 0; k < vectors * kChannels; ++k) columns_[k] = reducer.start();

    const int end_row = first_row + kChain < tile_.height ? first_row + kChain : tile_.height;
    for (int row = first_row; row < end_row; row += kStrip) {
      const int rows = end_row - row < kStrip ? end_row - row : kStrip;
      if constexpr (Reducer<T>::kIsSum && std::is_same_v<Form, Usual>) {
        if (rows == kStrip && !mask_.touches(row % kBandRows, kStrip)) {
          strip<Form, kStrip, false>(row, panel, vectors);
          continue;
        }
      }
      const int reach = (tile_.width_before(row + kStrip) - panel + kLanes - 1) / kLanes;
      EVERYPAIR_ROLLED
      for (int k = 0; k < rows; ++k) strip<Form, 1, true>(row + k, panel, reach < vectors ? reach : vectors);
    }

    if (!kGivesColumns<Functor>) return;
    for (int k = 0; k < vectors * kChannels; ++k) {
      Real* closed = tile_.column_partials + k % kChannels * work_.side + panel + k / kChannels * kLanes;
      merge_closed(reducer, T::load(closed), columns_[k]).store(closed);
    }
  }

  template <class Form, int kRows, bool kMasked>
  EVERYPAIR_INTERLEAVED void strip(int first_row, int panel, int vectors) {
    constexpr TermLayout kLayout = kVectorLayout<Real>;
    const auto functor = work_.copy_of_functor<Form>();
    const Reducer<T> reducer(work_.reduction);
    const Real* row_terms =
        static_cast<const Real*>(work_.row_terms) + kLayout.place(tile_.top + first_row, 0, Functor::kRowTerms);
    const Real* column_terms =
        static_cast<const Real*>(work_.column_terms) + (tile_.left + panel) * Functor::kColumnTerms;

    T i[kRows][Functor::kRowTerms];
    Partial rows[kRows][kChannels];
    EVERYPAIR_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      EVERYPAIR_UNROLLED
      for (int k = 0; k < Functor::kRowTerms; ++k) i[r][k] = T(row_terms[kLayout.place(r, k, Functor::kRowTerms)]);
      EVERYPAIR_UNROLLED
      for (int k = 0; k < kChannels; ++k) rows[r][k] = reducer.start();
    }

    EVERYPAIR_ROLLED
    for (int vector = 0; vector < vectors; ++vector, column_terms += Functor::kColumnTerms * kLanes) {
      T j[Functor::kColumnTerms];
      Partial column[kChannels];
      EVERYPAIR_UNROLLED
      for (int k = 0; k < Functor::kColumnTerms; ++k) j[k] = T::load(column_terms + k * kLanes);
      EVERYPAIR_UNROLLED
      for (int k = 0; k < kChannels; ++k) column[k] = columns_[vector * kChannels + k];
      EVERYPAIR_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        const Receiver<T, Reducer<T>> out(reducer, rows[r], column);
        if constexpr (kMasked) {
          functor(i[r], j, out.only_if(MaskOf<T>::from_bits(mask_.kept_from(first_row % kBandRows, vector * kLanes))));
        } else {
          functor(i[r], j, out);
        }
      }
      EVERYPAIR_UNROLLED
      for (int k = 0; k < kChannels; ++k) columns_[vector * kChannels + k] = column[k];
    }

    const Reducer<Real> scalar(work_.reduction);
    EVERYPAIR_UNROLLED
    for (int k = 0; k < kRows * kChannels; ++k) {
      Real& closed = tile_.row_partials[k % kChannels * work_.side + first_row + k / kChannels];
      closed = merge_closed(scalar, closed, reducer.across_lanes(rows[k / kChannels][k % kChannels]));
    }
  }

  Partial columns_[kPanel / kLanes * kChannels];
  PanelMask<kPanel> mask_;
  const TileWork& work_;
  Tile<Functor> tile_;
};

struct VectorLoops {
  static constexpr const char* kName = "sum-vector";
  static constexpr bool kLaunches = false;
  template <class Real>
  static constexpr TermLayout kLayout = kVectorLayout<Real>;

  template <class Functor, template <class> class Reducer>
  using Tiles = VectorTile<Functor, Reducer>;

  template <class Functor>
  static void list(const ListWork& work, std::int64_t first, std::int64_t end) {
    using T = Lanes<typename Functor::Real>;
    const auto functor = work.copy_of_functor<Functor>();
    for (; first < end; first += T::kCount) evaluate_listed<T>(functor, work, first, kLayout<ScalarOf<T>>);
  }
};

}  // namespace everypair::detail
