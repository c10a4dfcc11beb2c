// Each sample takes one pass over the rows, and a close pair one sort.
#include "everypair/formula/samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

namespace everypair::detail {

void MagnitudeSample::add(std::int64_t first, const Array& column, const std::vector<bool>* present) {
  const auto add_all = [&](auto values) {
    std::int64_t row = first;
    for (const double value : values) {
      const double size = std::abs(value);
      auto& [least, greatest] = by_exponent_[std::bit_cast<std::uint64_t>(size) >> 52U];
      const bool is_new = size < least.size || size >= greatest.size;
      if (is_new && size > 0 && std::isfinite(size) && (present == nullptr || (*present)[row])) {
        if (least.row < 0 || size < least.size) least = {size, row};
        if (size >= greatest.size) greatest = {size, row};
      }
      ++row;
    }
  };
  column.type() == Type::f32 ? add_all(column.as<const float>()) : add_all(column.as<const double>());
}

RowNumbers MagnitudeSample::rows(std::int64_t count) const {
  RowNumbers ascending;
  for (const auto& [least, greatest] : by_exponent_) {
    if (least.row >= 0) ascending.push_back(least.row);
    if (greatest.row != least.row) ascending.push_back(greatest.row);
  }
  // A pair takes two rows from an end.
  const std::int64_t size = std::ssize(ascending);
  if (size <= 4) return {ascending.begin(), ascending.begin() + std::min(size, count)};
  RowNumbers chosen{ascending[0], ascending[size - 1], ascending[1], ascending[size - 2]};
  for (const std::int64_t place : spread_over(size - 4, count - 4)) chosen.push_back(ascending[2 + place]);
  chosen.resize(std::min(size, count));
  return chosen;
}

constexpr std::int64_t kScannedBlock = 1024;

// In short integers, so that the loop is vectorised.
template <class Real>
bool MagnitudeScan::take_bounds(const Real* block) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  constexpr int kShift = 8 * sizeof(Real) - 16;
  std::int16_t least = least_;
  std::int16_t greatest = greatest_;
  for (std::int64_t n = 0; n < kScannedBlock; ++n) {
    const auto size = static_cast<std::int16_t>(std::bit_cast<Bits>(block[n]) >> kShift & kSizeBits);
    const auto below = static_cast<std::int16_t>((size - 1) & kSizeBits);  // 0 becomes the greatest
    least = below < least ? below : least;
    greatest = size > greatest ? size : greatest;
  }
  constexpr int kWidest = 40 << (std::numeric_limits<Real>::digits - 1 - kShift);  // a factor of 2^40
  const bool needed = least != least_ || greatest != greatest_ || greatest - least > kWidest;
  least_ = least;
  greatest_ = greatest;
  return needed;
}

void MagnitudeScan::add(std::int64_t first, const Array& column) {
  for (std::int64_t start = 0; start < column.size(); start += kScannedBlock) {
    const Array block = column.slice(start, std::min(kScannedBlock, column.size() - start));
    const bool needed =
        block.size() < kScannedBlock || (block.type() == Type::f32 ? take_bounds(block.as<const float>().data())
                                                                   : take_bounds(block.as<const double>().data()));
    if (needed) sample_.add(first + start, block);
  }
}

RowNumbers spread_over(std::int64_t size, std::int64_t count) {
  count = std::clamp<std::int64_t>(count, 0, size);
  RowNumbers numbers(count);
  for (std::int64_t n = 0; n < count; ++n)
    numbers[n] = n * (size / count) + n * (size % count) / count + size / count / 2;
  return numbers;
}

InputRows::InputRows(const std::vector<Array>& inputs, std::int64_t rows, std::vector<int> axes)
    : rows_(rows), axes_(std::move(axes)) {
  for (const Array& input : inputs) columns_.push_back(input.as<const double>());
}

std::vector<double> InputRows::operator[](std::int64_t row) const {
  std::vector<double> values(columns_.size());
  for (std::size_t input = 0; input < values.size(); ++input) values[input] = at(row, input);
  return values;
}

double InputRows::distance(std::int64_t row, const InputRows& others, std::int64_t other) const {
  double longest = 0;
  for (const int axis : axes_) longest = std::max(longest, std::abs(at(row, axis) - others.at(other, axis)));
  return longest;
}

RowNumbers InputRows::nearest(const InputRows& others, std::int64_t other, std::size_t count,
                              const std::function<bool(std::int64_t)>& allowed) const {
  std::vector<std::pair<double, std::int64_t>> found;  // ascending
  // The first axis alone rules out nearly all rows. Without one that varies, it rules out none.
  const bool filters = !axes_.empty() && std::ssize(columns_[axes_[0]]) == rows_;
  const double* const first_axis = filters ? columns_[axes_[0]].data() : nullptr;
  const double origin = filters ? others.at(other, axes_[0]) : 0;
  double threshold = std::numeric_limits<double>::infinity();
  for (std::int64_t row = 0; row < rows_; ++row) {
    if (filters && std::abs(first_axis[row] - origin) >= threshold) continue;
    const std::pair candidate(distance(row, others, other), row);
    if (candidate.first >= threshold || candidate.first == 0 || !allowed(row)) continue;
    if (found.size() == count) found.pop_back();
    found.insert(std::ranges::upper_bound(found, candidate), candidate);
    if (found.size() == count) threshold = found.back().first;
  }
  RowNumbers rows(found.size());
  std::ranges::transform(found, rows.begin(), [](const auto& entry) { return entry.second; });
  return rows;
}

namespace {

struct Projected {
  double along;
  double first_axis;  // spares most pairs a visit to their rows
  std::int64_t row;   // complemented for a query
};

// Dealing the rows into equal steps first spares most of the mispredicted comparisons.
void sort_along(std::vector<Projected>& rows) {
  if (rows.empty()) return;
  const auto [least, greatest] = std::ranges::minmax(rows, {}, &Projected::along);
  const double origin = least.along / 2;
  const double width = greatest.along / 2 - origin + std::numeric_limits<double>::min();
  const std::size_t steps = rows.size() / 2;
  const auto step_of = [&](const Projected& row) {
    return static_cast<std::size_t>((row.along / 2 - origin) / width * static_cast<double>(steps));
  };
  std::vector<std::size_t> starts(steps + 3);
  for (const Projected& row : rows) ++starts[step_of(row) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Projected> dealt(rows.size());
  for (const Projected& row : rows) dealt[starts[step_of(row) + 1]++] = row;
  for (std::size_t step = 0; step <= steps; ++step) {
    std::sort(dealt.data() + starts[step], dealt.data() + starts[step + 1], [](const Projected& a, const Projected& b) {
      return std::tie(a.along, a.row) < std::tie(b.along, b.row);
    });
  }
  rows = std::move(dealt);
}

}  // namespace

// Sorts the rows along a direction that no lattice has, and compares each with the next few.
std::optional<std::array<std::int64_t, 2>> close_pair(const InputRows& side_i, const InputRows& side_j,
                                                      const RowPairFilter& counts) {
  constexpr std::size_t kNeighbours = 4;
  const bool one_set = &side_i == &side_j;
  std::vector<Projected> order;
  const auto project = [&](const InputRows& side, bool complemented) {
    for (std::int64_t row = 0; row < side.size(); ++row) {
      double along = 0;
      for (const int axis : side.axes()) along = 0.7548776662466927 * along + side.at(row, axis);
      if (std::isfinite(along)) order.push_back({along, side.at(row, side.axes()[0]), complemented ? ~row : row});
    }
  };
  project(side_j, false);
  if (!one_set) project(side_i, true);
  sort_along(order);

  std::optional<std::array<std::int64_t, 2>> closest;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t m = 0; m < order.size(); ++m) {
    for (std::size_t n = m + 1; n < std::min(m + 1 + kNeighbours, order.size()); ++n) {
      if (std::abs(order[m].first_axis - order[n].first_axis) >= least) continue;
      const auto [low, j] = std::minmax(order[m].row, order[n].row);
      if (!one_set && (low >= 0 || j < 0)) continue;
      const std::int64_t i = one_set ? low : ~low;
      const double distance = side_i.distance(i, side_j, j);
      if (distance == 0 || distance >= least || !counts(i, j)) continue;
      least = distance;
      closest = {i, j};
    }
  }
  return closest;
}

}  // namespace everypair::detail
