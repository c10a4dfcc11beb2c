// Kernel products with a thread for each row and each column of a tile: right on any backend, and the reference for
// the blocked products of CPUs and tensor cores. It meets each pair of one set twice, and loads bound it.
#pragma once
#include "everypair/kernels/sum/packets.hpp"
#include "everypair/kernels/sum/pair_list.hpp"

namespace everypair::detail {

// The r2 and the dot of one pair, whose positions lie in blocks of so many rows and packets of so many axes. Zeros fill
// the last packet.
template <class Real, int kBlock = kWordRows, int kPacket = Packet<Real>::kTerms>
EVERYPAIR_FUNCTION void measure_pair(const Products& products, std::int64_t i, std::int64_t j, Real (&in)[2]) {
  using Axes = Packet<Real, kPacket>;
  constexpr TermLayout kLayout{kBlock, kPacket};
  constexpr int kChainPackets = kAxisChain / kPacket;
  const Axes* const of_i =
      static_cast<const Axes*>(products.row_positions) + kLayout.place(i, 0, products.axes) / kPacket;
  const Axes* const of_j =
      static_cast<const Axes*>(products.column_positions) + kLayout.place(j, 0, products.axes) / kPacket;
  const int packets = kLayout.padded(products.axes) / kPacket;
  in[0] = in[1] = 0;
  for (int first = 0; first < packets; first += kChainPackets) {
    Real square = 0;
    Real dot = 0;
    const int end = first + kChainPackets < packets ? first + kChainPackets : packets;
    for (int n = first; n < end; ++n) {
      const Axes a = of_i[n * kBlock];
      const Axes b = of_j[n * kBlock];
      for (int k = 0; k < kPacket; ++k) {
        square = math::fma(a.terms[k] - b.terms[k], a.terms[k] - b.terms[k], square);
        dot = math::fma(a.terms[k], b.terms[k], dot);
      }
    }
    in[0] += square;
    in[1] += dot;
  }
}

// Makes a functor for products one for a single pair.
template <class Functor>
struct MeasuredPair {
  using Real = typename Functor::Real;
  static constexpr int kRowTerms = Functor::kRowTerms;
  static constexpr int kColumnTerms = Functor::kColumnTerms;
  static constexpr int kChannels = Functor::kChannels;

  EVERYPAIR_FUNCTION MeasuredPair(const Functor& of_products, const PairWork& work, std::int64_t i, std::int64_t j)
      : functor(of_products) {
    measure_pair(work.products, i, j, in);
  }

  template <class Out>
  EVERYPAIR_FUNCTION void operator()(const Real* i, const Real* j, Out out) const {
    functor(i, j, in, out);
  }

  const Functor& functor;
  Real in[2];
};

template <class Functor>
struct ListedProducts {
  using Real = typename Functor::Real;

  Functor functor;
  ListWork work;
  std::int64_t first;

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const {
    constexpr TermLayout kLayout = kPacketLayout<Real>;
    const ListedPair pair = work.pairs[first + n];
    evaluate_listed<Real>(MeasuredPair<Functor>(functor, work, pair.i, pair.j), work, first + n, kLayout);
  }
};

// There are 2 `side` threads for each tile.
template <class Functor, template <class> class Reducer>
struct ProductThreads {
  using Real = typename Functor::Real;
  using Partial = typename Reducer<Real>::Partial;
  static constexpr int kChannels = Functor::kChannels;
  static constexpr int kPartners = 64;  // at a time

  Functor functor;
  TileWork work;
  std::int64_t first;

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const {
    const int channels = work.products.weights > 0 ? work.products.weights : kChannels;
    const Tile<Functor> tile(work, first + n / (2 * work.side), channels);
    const bool is_column = n / work.side % 2 != 0;
    const auto own = static_cast<int>(n % work.side);
    Real* const partials = (is_column ? tile.column_partials : tile.row_partials) + own;
    const Reducer<Real> reducer(work.reduction);
    for (int k = 0; k < channels; ++k) partials[k * work.side] = reducer.close(reducer.start());
    if (is_column ? !kGivesColumns<Functor> || own >= tile.width : own >= tile.height) return;

    const std::int64_t row = (is_column ? tile.left : tile.top) + own;
    const std::int64_t end = is_column ? tile.top + tile.height : tile.left + tile.width;
    for (std::int64_t other = is_column ? tile.top : tile.left; other < end; other += kPartners) {
      const auto count = static_cast<int>(end - other < kPartners ? end - other : kPartners);
      meet(row, is_column, other, count, partials);
    }
  }

  EVERYPAIR_FUNCTION void meet(std::int64_t own, bool is_column, std::int64_t first_other, int count,
                               Real* partials) const {
    const Reducer<Real> reducer(work.reduction);
    const int weights = work.products.weights;
    Partial received[2][kChannels];
    for (int k = 0; k < kChannels; ++k) received[0][k] = received[1][k] = reducer.start();
    Real factors[kPartners];
    EVERYPAIR_ROLLED
    for (int n = 0; n < count; ++n) {
      const std::int64_t other = first_other + n;
      evaluate(is_column ? other : own, is_column ? own : other,
               Receiver<Real, Reducer<Real>>(reducer, received[0], received[1]));
      if (weights == 0) continue;
      factors[n] = reducer.close(is_column ? received[1][0] : received[0][0]);
      received[0][0] = received[1][0] = reducer.start();
    }
    for (int k = 0; weights == 0 && k < kChannels; ++k) {
      partials[k * work.side] =
          merge_closed(reducer, partials[k * work.side], is_column ? received[1][k] : received[0][k]);
    }

    constexpr TermLayout kLayout = kWeightLayout;
    const Real* const values = static_cast<const Real*>(work.products.weight_values);
    for (int k = 0; k < weights; ++k) {
      Real sum = 0;
      for (int n = 0; n < count; ++n)
        sum = math::fma(factors[n], values[kLayout.place(first_other + n, k, weights)], sum);
      partials[k * work.side] += sum;
    }
  }

  template <class Out>
  EVERYPAIR_FUNCTION void evaluate(std::int64_t i, std::int64_t j, Out out) const {
    if (work.omissions.omits(i, j)) return;
    Real of_i[Functor::kRowTerms];
    Real of_j[Functor::kColumnTerms];
    load_terms(work.row_terms, i, of_i);
    load_terms(work.column_terms, j, of_j);
    MeasuredPair<Functor>(functor, work, i, j)(of_i, of_j, out);
  }
};

}  // namespace everypair::detail
