// Every combination of evenly spaced coordinates, as a table that is never stored.
#pragma once
#include <string>
#include <vector>

#include "everypair/core/table.hpp"
#include "everypair/kernels/rows/axis.hpp"

namespace everypair::detail {

// From a start by steps, up to a stop that is left out. Empty ranges are refused.
struct Range {
  // As Python's range. The values are 64-bit integers.
  static Range integers(const std::string& name, std::int64_t start, std::int64_t stop, std::int64_t step);

  // Value n is start + n * step. There is no last one that falls short of the stop by rounding alone.
  static Range reals(const std::string& name, double start, double stop, double step);

  // Whether a formula in that precision sees other values than the range's integers.
  bool rounds_in(Type real) const;

  std::string name;
  std::int64_t count = 0;
  double start = 0;
  double step = 0;
  std::int64_t integer_start = 0;
  std::int64_t integer_step = 0;  // 0 for reals
};

// The last range varies fastest. As a source it has a column for each: integers, or numbers of type `real`.
class Grid final : public RowSource {
 public:
  Grid(std::vector<Range> ranges, Type real);

  const Axis& axis(int column) const { return axes_[column]; }

  std::int64_t rows() const override { return rows_; }
  std::vector<Type> types() const override;
  std::vector<Array> read(std::int64_t first, std::int64_t count) override;
  std::uint64_t fingerprint() override;

 private:
  std::vector<Range> ranges_;
  std::vector<Axis> axes_;
  Type real_;
  std::int64_t rows_ = 1;
};

}  // namespace everypair::detail
