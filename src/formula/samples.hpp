// Picks the few rows on which a formula is tried before a run: those of extreme size, and those that lie close
// together. Every choice depends on the data alone.
#pragma once
#include <array>

#include "everypair/formula/terms.hpp"

namespace everypair::detail {

using RowNumbers = std::vector<std::int64_t>;

// For each binary exponent that occurs in a column, the rows of the least and the greatest magnitude.
class MagnitudeSample {
 public:
  // Takes floats or doubles, from row `first` on. Passes over zeros, infinities, NaN and rows that are not `present`.
  void add(std::int64_t first, const Array& column, const std::vector<bool>* present = nullptr);

  // At most `count`: those at the two ends first, and then some from in between.
  RowNumbers rows(std::int64_t count) const;

 private:
  struct Entry {
    double size = 0;
    std::int64_t row = -1;
  };
  std::vector<std::array<Entry, 2>> by_exponent_ = std::vector<std::array<Entry, 2>>(2048);
};

// A quicker way to sample a long column. It passes over blocks that stay within the magnitudes seen before, unless
// those are so wide that what lies between them matters.
class MagnitudeScan {
 public:
  void add(std::int64_t first, const Array& column);
  const MagnitudeSample& sample() const { return sample_; }

 private:
  // Widens the bounds to hold a block, and returns whether the sample needs that block.
  template <class Real>
  bool take_bounds(const Real* block);

  // The upper 16 bits of a number, without its sign.
  static constexpr std::int16_t kSizeBits = 0x7FFF;
  std::int16_t least_ = kSizeBits;
  std::int16_t greatest_ = 0;
  MagnitudeSample sample_;
};

// `count` of the numbers below `size`, evenly spread and ascending; all of them if they are no more.
RowNumbers spread_over(std::int64_t size, std::int64_t count);

// The inputs of one side of a pair formula, row by row.
class InputRows {
 public:
  // An input holds a value for each row, or one for all rows. Distances are along the inputs `axes`.
  InputRows(const std::vector<Array>& inputs, std::int64_t rows, std::vector<int> axes);

  std::int64_t size() const { return rows_; }
  const std::vector<int>& axes() const { return axes_; }
  double at(std::int64_t row, std::size_t input) const {
    return columns_[input][columns_[input].size() == 1 ? 0 : row];
  }
  std::vector<double> operator[](std::int64_t row) const;

  // In the maximum norm, which cannot underflow.
  double distance(std::int64_t row, const InputRows& others, std::int64_t other) const;

  // The `count` rows nearest to a row of `others`, among those that are `allowed` and do not coincide with it.
  RowNumbers nearest(const InputRows& others, std::int64_t other, std::size_t count,
                     const std::function<bool(std::int64_t)>& allowed) const;

 private:
  std::vector<std::span<const double>> columns_;
  std::int64_t rows_;
  std::vector<int> axes_;
};

using RowPairFilter = std::function<bool(std::int64_t, std::int64_t)>;

// A close pair (i, j) that `counts`, apart from coincident ones; the closest, if that stands out from the rest.
// The sides need an axis. In one set, they are the same object.
std::optional<std::array<std::int64_t, 2>> close_pair(const InputRows& side_i, const InputRows& side_j,
                                                      const RowPairFilter& counts);

}  // namespace everypair::detail
