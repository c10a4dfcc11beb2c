// The two matrix products round a formula, for a chain of rows and a panel of columns: their positions give r2 and dot,
// and the formula's values multiply the weights. Both are blocked in registers, and multiply-adds bound them. r2 comes
// from differences, so nothing cancels.
#pragma once
#include <algorithm>
#include <vector>

#include "everypair/kernels/sum/panels.hpp"

namespace everypair::detail {

// sums[n][m] = step(a(n, k), b(m, k), sums[n][m]) for each k below `depth`, from 0.
template <class T, int kA, int kB, class A, class B, class Step>
EVERYPAIR_FUNCTION void add_outer_products(T (&sums)[kA][kB], int depth, const A& a, const B& b, const Step& step) {
  EVERYPAIR_UNROLLED
  for (int n = 0; n < kA * kB; ++n) sums[n / kB][n % kB] = T(0);
  EVERYPAIR_ROLLED
  for (int k = 0; k < depth; ++k) {
    T held[kA];
    EVERYPAIR_UNROLLED
    for (int n = 0; n < kA; ++n) held[n] = a(n, k);
    EVERYPAIR_UNROLLED
    for (int m = 0; m < kB; ++m) {
      const T passing = b(m, k);
      EVERYPAIR_UNROLLED
      for (int n = 0; n < kA; ++n) sums[n][m] = step(held[n], passing, sums[n][m]);
    }
  }
}

// A number for each pair of a chain and a panel. Zeros lie round them, for the blocks that overhang.
template <class Real>
class PairMatrix {
 public:
  static constexpr int kOverhang = 16;
  static constexpr int kPitch = kChain * Lanes<Real>::kCount + kOverhang;  // and so no power of two

  explicit PairMatrix(bool is_used) : values_(is_used ? (kChain + kOverhang) * kPitch : 0) {}

  bool is_used() const { return !values_.empty(); }
  void clear() { std::fill_n(values_.begin(), is_used() ? kChain * kPitch : 0, Real{0}); }
  Real* at(int row, int vector) { return values_.data() + row * kPitch + vector * Lanes<Real>::kCount; }

 private:
  std::vector<Real> values_;
};

template <class Real>
class ChainDistances {
 public:
  explicit ChainDistances(const Products& products)
      : squares(products.reads_square), dots(products.reads_dot), products_(products) {}

  void measure(std::int64_t top, std::int64_t left, int rows, int vectors) {
    if (squares.is_used())
      measure_by(top, left, rows, vectors, squares, [](T j, T i, T sum) { return math::fma(i - j, i - j, sum); });
    if (dots.is_used())
      measure_by(top, left, rows, vectors, dots, [](T j, T i, T sum) { return math::fma(i, j, sum); });
  }

  PairMatrix<Real> squares;
  PairMatrix<Real> dots;

 private:
  using T = Lanes<Real>;
  static constexpr int kVectors = 2;
  static constexpr int kRows = 4;

  template <class Step>
  void measure_by(std::int64_t top, std::int64_t left, int rows, int vectors, PairMatrix<Real>& out,
                  const Step& step) const {
    constexpr TermLayout kLayout = kVectorLayout<Real>;
    const int axes = products_.axes;
    for (int axis = 0; axis < axes; axis += kAxisChain) {
      const Real* const of_rows = static_cast<const Real*>(products_.row_positions) + kLayout.place(top, axis, axes);
      const Real* const of_columns =
          static_cast<const Real*>(products_.column_positions) + kLayout.place(left, axis, axes);
      for (int vector = 0; vector < vectors; vector += kVectors) {
        const Real* const j = of_columns + kLayout.place(vector * T::kCount, 0, axes);
        for (int row = 0; row < rows; row += kRows) {
          const Real* const i = of_rows + kLayout.place(row, 0, axes);
          T sums[kVectors][kRows];
          add_outer_products(
              sums, std::min(kAxisChain, axes - axis),
              [&](int n, int k) { return T::load(j + (n * axes + k) * T::kCount); },
              [&](int m, int k) { return T(i[kLayout.place(m, 0, axes) + k * T::kCount]); }, step);
          EVERYPAIR_UNROLLED
          for (int n = 0; n < kVectors * kRows; ++n) {
            Real* const place = out.at(row + n % kRows, vector + n / kRows);
            (axis == 0 ? sums[n / kRows][n % kRows] : T::load(place) + sums[n / kRows][n % kRows]).store(place);
          }
        }
      }
    }
  }

  const Products& products_;
};

// Adds up, for each row and each column of a tile, its factors times its partners' weights.
template <class Real>
class WeightedSums {
 public:
  // Side 0 is the rows'. With one matrix of factors for two sides, the columns take the rows'.
  WeightedSums(const Products& products, int tile_side, int sides, int matrices)
      : weights_(products.weights),
        padded_(kWeightLayout.padded(weights_)),
        values_(static_cast<const Real*>(products.weight_values)),
        tile_side_(tile_side),
        sides_(sides),
        factors_{PairMatrix<Real>(matrices > 0), PairMatrix<Real>(matrices > 1)},
        sums_(static_cast<std::size_t>(sides * (tile_side + PairMatrix<Real>::kOverhang)) * padded_) {}

  PairMatrix<Real>& factors(int side) { return factors_[side]; }

  // The chain's first row and the panel's first column, in the tile whose corner is (top, left).
  void add(std::int64_t top, std::int64_t left, int first_row, int first_column, int rows, int columns) {
    constexpr int kPitch = PairMatrix<Real>::kPitch;
    for (int column = 0; column < columns; column += kChain) {
      multiply<kPitch, 1>(factors_[0].at(0, 0) + column, rows, left + first_column + column,
                          std::min(kChain, columns - column), sums_of(0, first_row));
    }
    if (sides_ < 2) return;
    multiply<1, kPitch>(factors_[factors_[1].is_used() ? 1 : 0].at(0, 0), columns, top + first_row, rows,
                        sums_of(1, first_column));
  }

  // Moves the sums, times `scale`, to the tile's partial results. Returns whether all are finite.
  bool move_to(Real* partials, Real scale) {
    constexpr int kRun = 16;
    const bool finite = are_finite(sums_.data(), static_cast<int>(sums_.size()));
    for (int first = 0; first < sides_ * tile_side_; first += kRun) {
      const int side = first / tile_side_;
      const Real* const from = sums_of(side, first % tile_side_);
      Real* const to = partials + std::int64_t{side} * weights_ * tile_side_ + first % tile_side_;
      for (int k = 0; k < weights_; ++k) {
        for (int row = 0; row < kRun; ++row) to[k * tile_side_ + row] = scale * from[row * padded_ + k];
      }
    }
    std::ranges::fill(sums_, Real{0});
    return finite;
  }

 private:
  using T = Lanes<Real>;
  static constexpr int kVectors = T::kCount < kWeightLayout.packet ? 2 : 1;
  static constexpr int kReceivers = 12 / kVectors;

  Real* sums_of(int side, int row) {
    return sums_.data() + std::int64_t{side * (tile_side_ + PairMatrix<Real>::kOverhang) + row} * padded_;
  }

  // The factor of receiver m and partner k is at m kReceiverStep + k kPartnerStep.
  template <int kReceiverStep, int kPartnerStep>
  void multiply(const Real* factors, int receivers, std::int64_t first_partner, int partners, Real* out) const {
    const std::int64_t padded = padded_;
    for (int receiver = 0; receiver < receivers; receiver += kReceivers) {
      const Real* const own = factors + receiver * kReceiverStep;
      for (int weight = 0; weight < weights_; weight += kVectors * T::kCount) {
        const Real* const values = values_ + first_partner * padded + weight;
        T sums[kVectors][kReceivers];
        add_outer_products(
            sums, partners, [&](int n, int k) { return T::load(values + k * padded + n * T::kCount); },
            [&](int m, int k) { return T(own[m * kReceiverStep + k * kPartnerStep]); },
            [](T value, T factor, T sum) { return math::fma(factor, value, sum); });
        EVERYPAIR_UNROLLED
        for (int n = 0; n < kVectors * kReceivers; ++n) {
          Real* const place = out + (receiver + n / kVectors) * padded + weight + n % kVectors * T::kCount;
          (T::load(place) + sums[n % kVectors][n / kVectors]).store(place);
        }
      }
    }
  }

  int weights_;
  int padded_;
  const Real* values_;
  int tile_side_;
  int sides_;
  PairMatrix<Real> factors_[2];
  std::vector<Real> sums_;  // row by row
};

}  // namespace everypair::detail
