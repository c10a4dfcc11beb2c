// Tiles of a pair sum in plain Kokkos: right on any backend, and the reference for the tuned kernels.
//
// A team takes a tile and cuts it into squares. In each round its threads take squares that share no row and no column.
// A square's partial results lie in memory, and loading and storing them bounds it.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/sum/near_pairs.hpp"
#include "everypair/kernels/sum/pair_list.hpp"

namespace everypair::detail {

template <class Functor, template <class> class Reducer>
struct PortableTiles {
  using Real = typename Functor::Real;
  using Partial = typename Reducer<Real>::Partial;
  static constexpr int kChannels = Functor::kChannels;
  static constexpr int kSquare = 16;

  Functor functor;
  TileWork work;
  std::int64_t first;

  static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
    work.device->for_each_team("sum::portable_tiles", end - first,
                               PortableTiles{work.copy_of_functor<Functor>(), work, first});
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const Tile<Functor> tile(work, first + team.league_rank());
    const Reducer<Real> reducer(work.reduction);
    for (int k = team.team_rank(); k < 2 * kChannels * work.side; k += team.team_size()) {
      tile.row_partials[k] = reducer.close(reducer.start());
    }
    for (int shift = 0; shift < work.side; shift += kSquare) {
      team.team_barrier();
      for (int row = team.team_rank() * kSquare; row < tile.height; row += team.team_size() * kSquare) {
        const int column = (row + shift) % work.side;
        if (column < tile.width_before(row + kSquare)) square(tile, row, column);
      }
    }
  }

  // Bit k of words[r] says that the pair (top + r, left + k) is left out.
  KOKKOS_FUNCTION void describe(std::int64_t top, std::int64_t left, std::uint32_t* words) const {
    const Omissions& omissions = work.omissions;
    for (int r = 0; r < kSquare; ++r) words[r] = omissions.word(top + r, left - left % kWordRows) >> left % kWordRows;
    const std::uint64_t* end = omissions.first_skip(top, left + kSquare);
    for (const std::uint64_t* skip = omissions.first_skip(top, left); skip != end; ++skip) {
      const std::int64_t r = Omissions::row_in_band(*skip) - top % kBandRows;
      if (r >= 0 && r < kSquare) words[r] |= 1U << (Omissions::column_of(*skip) - left);
    }
  }

  KOKKOS_FUNCTION void square(const Tile<Functor>& tile, int first_row, int first_column) const {
    const Reducer<Real> reducer(work.reduction);
    std::uint32_t words[kSquare];
    describe(tile.top + first_row, tile.left + first_column, words);
    Partial rows[kSquare * kChannels];
    Partial columns[kSquare * kChannels];
    for (int k = 0; k < kSquare * kChannels; ++k) rows[k] = columns[k] = reducer.start();

    EVERYPAIR_ROLLED
    for (int r = 0; r < kSquare; ++r) {
      Real i[Functor::kRowTerms];
      load_terms(work.row_terms, tile.top + first_row + r, i);
      EVERYPAIR_ROLLED
      for (int c = 0; c < kSquare; ++c) {
        if ((words[r] >> c & 1) != 0) continue;
        Real j[Functor::kColumnTerms];
        load_terms(work.column_terms, tile.left + first_column + c, j);
        functor(i, j, Receiver<Real, Reducer<Real>>(reducer, rows + r * kChannels, columns + c * kChannels));
      }
    }

    EVERYPAIR_ROLLED
    for (int k = 0; k < kSquare * kChannels; ++k) {
      const int place = k % kChannels * work.side + k / kChannels;
      Real& row = tile.row_partials[first_row + place];
      Real& column = tile.column_partials[first_column + place];
      row = merge_closed(reducer, row, rows[k]);
      column = merge_closed(reducer, column, columns[k]);
    }
  }
};

template <class Functor>
struct ListedPairs {
  using Real = typename Functor::Real;

  Functor functor;
  ListWork work;
  std::int64_t first;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    constexpr TermLayout kLayout = kPacketLayout<Real>;
    evaluate_listed<Real>(functor, work, first + n, kLayout);
  }
};

struct PortableLoops {
  static constexpr const char* kName = "sum-portable";
  static constexpr bool kLaunches = true;
  template <class Real>
  static constexpr TermLayout kLayout = kPacketLayout<Real>;

  template <class Functor, template <class> class Reducer>
  using Tiles = PortableTiles<Functor, Reducer>;

  template <class Functor>
  static void list(const ListWork& work, std::int64_t first, std::int64_t end) {
    work.device->for_each("sum::listed_pairs", end - first,
                          ListedPairs<Functor>{work.copy_of_functor<Functor>(), work, first});
  }

  template <class Functor, template <class> class Reducer>
  static void near(const NearWork& work, std::int64_t first, std::int64_t end) {
    work.device->for_each("sum::near_pairs", (end - first) * kClusterRows,
                          NearThreads<Functor, Reducer>{work.copy_of_functor<Functor>(), work, first});
  }
};

}  // namespace everypair::detail
