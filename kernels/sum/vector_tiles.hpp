// Tiles of a pair sum on CPU vectors, without Kokkos, so that a typed formula compiles quickly.
//
// The functor's arithmetic bounds it. A strip of rows stays in registers while a panel of columns and their partial
// results, which fit L1, pass by a vector at a time. Only a strip that has a pair to leave out takes the masked loop.
#pragma once
#include "everypair/kernels/sum/near_pairs.hpp"
#include "everypair/kernels/sum/pair_list.hpp"
#include "everypair/kernels/sum/panels.hpp"

namespace everypair::detail {

template <class Functor, template <class> class Reducer>
class VectorTile {
 public:
  static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
    for (std::int64_t index = first; index < end; ++index) {
      VectorTile tile(work, index);
      if constexpr (!std::is_same_v<Usual, Functor>) {
        if (tile.template sweep<Usual>()) continue;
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
  static constexpr int kPanel = panel_columns<Real>(Functor::kColumnTerms, kChannels);
  static constexpr int kSumRegisters = sizeof(T) == 64 ? 16 : 8;
  static constexpr int kStrip = Reducer<T>::kIsSum ? power_of_two_within(kSumRegisters / kChannels, 1, 4) : 1;

  VectorTile(const TileWork& work, std::int64_t index) : work_(work), tile_(work, index) {}

  template <class Form>
  bool sweep() {
    return sweep_panels<Reducer>(work_, tile_, kChannels, kPanel, !std::is_same_v<Form, Functor>, mask_,
                                 [&](int first_row, int panel, int width) { chain<Form>(first_row, panel, width); });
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

  template <class Functor, template <class> class Reducer>
  static void near(const NearWork& work, std::int64_t first, std::int64_t end) {
    for (std::int64_t index = first; index < end; ++index) {
      if (work.segments[index].count == 0) continue;
      near_side<Functor, Reducer, 0>(work, index);
      if constexpr (kGivesColumns<Functor>) {
        if (work.sides == 2) near_side<Functor, Reducer, 1>(work, index);
      }
    }
  }

 private:
  template <class Functor, template <class> class Reducer, int kSide>
  static void near_side(const NearWork& work, std::int64_t index) {
    using T = Lanes<typename Functor::Real>;
    using Scaled = typename ScaledFormOf<Functor>::Type;
    constexpr TermLayout kTerms = kLayout<ScalarOf<T>>;
    EVERYPAIR_ROLLED
    for (int lane = 0; lane < kClusterRows; lane += T::kCount) {
      if constexpr (Reducer<T>::kIsSum && !std::is_same_v<Scaled, Functor>) {
        if (sum_near_rows<T, Functor, Reducer, kSide>(work.copy_of_functor<Scaled>(), work, index, lane, kTerms))
          continue;
      }
      sum_near_rows<T, Functor, Reducer, kSide>(work.copy_of_functor<Functor>(), work, index, lane, kTerms);
    }
  }
};

}  // namespace everypair::detail
