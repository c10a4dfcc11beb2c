// Counts and lists the values of a grid.
#include "everypair/jobs/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kMostGridRows = std::numeric_limits<std::int64_t>::max();

[[noreturn]] void refuse_grid_size() { refuse("the grid is too large: it must have fewer than 2^63 candidates"); }

template <class Number>
void check_direction(const std::string& name, Number start, Number stop, Number step) {
  if (step == 0) refuse("the grid's {} has a step of 0", name);
  if (start == stop) refuse("the grid's {} is empty: its stop, {}, is left out", name, stop);
  if ((stop > start) != (step > 0)) {
    refuse("the grid's {} is reversed: steps of {} never get from {} to {}", name, step, start, stop);
  }
}

// Unsigned, since the distance between two 64-bit integers need not be one.
std::uint64_t distance_between(std::int64_t a, std::int64_t b) {
  return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
}

std::int64_t integer_at(const Range& range, std::int64_t index) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(range.integer_start) +
                                   static_cast<std::uint64_t>(range.integer_step) * static_cast<std::uint64_t>(index));
}

template <class T, class Value>
Array listed(std::int64_t first, std::int64_t count, const Value& value) {
  Array column(type_of<T>(), count);
  T* const values = column.as<T>().data();
  for (std::int64_t n = 0; n < count; ++n) values[n] = static_cast<T>(value(first + n));
  return column;
}

}  // namespace

Range Range::integers(const std::string& name, std::int64_t start, std::int64_t stop, std::int64_t step) {
  check_direction(name, start, stop, step);
  const std::uint64_t count = (distance_between(start, stop) - 1) / distance_between(0, step) + 1;
  if (count > static_cast<std::uint64_t>(kMostGridRows)) refuse_grid_size();
  return {name, static_cast<std::int64_t>(count), static_cast<double>(start), static_cast<double>(step), start, step};
}

Range Range::reals(const std::string& name, double start, double stop, double step) {
  if (!std::isfinite(stop - start) || !std::isfinite(start + step)) {
    refuse("the grid's {} needs a finite start, stop and step", name);
  }
  check_direction(name, start, stop, step);
  const double steps = (stop - start) / step;
  if (steps >= 0x1p63) refuse_grid_size();
  if (start + step == start)
    refuse("the grid's {} has a step of {}, which is lost in rounding beside {}", name, step, start);

  const double rounding = 0x1p-51 * (std::abs(start / step) + std::abs(stop / step));
  const double count = std::abs(steps - std::round(steps)) <= rounding ? std::round(steps) : std::ceil(steps);
  return {name, std::max<std::int64_t>(static_cast<std::int64_t>(count), 1), start, step};
}

bool Range::rounds_in(Type real) const {
  const std::uint64_t exact = std::uint64_t{1} << (real == Type::f32 ? 24U : 53U);
  return integer_step != 0 &&
         std::max(distance_between(0, integer_start), distance_between(0, integer_at(*this, count - 1))) > exact;
}

Grid::Grid(std::vector<Range> ranges, Type real) : ranges_(std::move(ranges)), axes_(ranges_.size()), real_(real) {
  for (std::size_t k = ranges_.size(); k-- > 0;) {
    const Range& range = ranges_[k];
    axes_[k] = {range.start, range.step, Divisor(range.count), Divisor(rows_)};
    if (rows_ > kMostGridRows / range.count) refuse_grid_size();
    rows_ *= range.count;
  }
}

std::vector<Type> Grid::types() const {
  std::vector<Type> types(ranges_.size());
  for (std::size_t k = 0; k < types.size(); ++k) types[k] = ranges_[k].integer_step != 0 ? Type::i64 : real_;
  return types;
}

std::vector<Array> Grid::read(std::int64_t first, std::int64_t count) {
  std::vector<Array> columns;
  for (std::size_t k = 0; k < ranges_.size(); ++k) {
    const auto integer = [&](std::int64_t row) { return integer_at(ranges_[k], axes_[k].index(row)); };
    const auto real = [&](std::int64_t row) { return axes_[k].at(row); };
    if (ranges_[k].integer_step != 0) {
      columns.push_back(listed<std::int64_t>(first, count, integer));
    } else {
      columns.push_back(real_ == Type::f32 ? listed<float>(first, count, real) : listed<double>(first, count, real));
    }
  }
  return columns;
}

std::uint64_t Grid::fingerprint() {
  std::string text;
  for (const Range& range : ranges_) {
    text += fmt::format("{} {} {} {} {} {};", range.name, range.count, range.start, range.step, range.integer_start,
                        range.integer_step);
  }
  return checksum(Array::text(text));
}

}  // namespace everypair::detail
