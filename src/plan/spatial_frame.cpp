// Bounds round outward by more than a kernel's own rounding of positions, images and squares.
#include "everypair/plan/spatial_frame.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "everypair/core/row_runs.hpp"
#include "everypair/kernels/sum/near_lists.hpp"

namespace everypair::detail {
namespace {

// With fewer rows on either side, ordering them takes longer than all their pairs.
constexpr std::int64_t kLeastRowsToFrame = kOnHost ? 1024 : 32768;
constexpr std::int64_t kMostRowsToFrame = (std::int64_t{1} << 31) - 1;
constexpr double kLargestCoordinate = 1e150;  // so that squares of gaps are finite

// A list meets each pair of one set twice, and costs more a pair than the grid does.
constexpr double kMostListedShare = 0.3;

class Framer {
 public:
  Framer(const PeriodicBox& box, Type real, std::size_t dimensions) : single_(real == Type::f32) {
    for (PeriodicBox::Vector normal : box.duals()) {
      const double width = 1 / std::sqrt(inner_product(normal, normal));
      for (double& component : normal) component *= width;
      normals_.push_back(normal);
      periods_.push_back(width);
    }
    for (const PeriodicBox::Vector& edge : box.edges()) {
      largest_ = std::max(largest_, std::sqrt(inner_product(edge, edge)));
      slant_ = largest_ / box.least_width();
    }
    if (box.is_skewed()) return;
    periods_ = box.lengths();
    periods_.resize(std::min<std::size_t>(dimensions, points::kMostTreeDimensions), INFINITY);
  }

  const std::vector<double>& periods() const { return periods_; }

  std::optional<FramedRows> frame(const PositionedRows& set) {
    FramedRows framed{set.rows};
    if (!set.dropped.empty()) {
      std::vector<bool> is_dropped(set.rows);
      for (const std::int64_t row : set.dropped) is_dropped[row] = true;
      for (std::uint32_t row = 0; row < set.rows; ++row) {
        if (!is_dropped[row]) framed.rows.push_back(row);
      }
      framed.count = std::ssize(framed.rows);
    }
    if (framed.count < kLeastRowsToFrame) return std::nullopt;
    framed.coordinates = Array(Type::f64, framed.count * std::ssize(periods_));
    const auto run = [&](std::int64_t first, std::int64_t end) { return frame_run(set, framed, first, end); };
    for (const double largest : map_row_runs(framed.count, run)) largest_ = std::max(largest_, largest);
    return largest_ < kLargestCoordinate ? std::optional(std::move(framed)) : std::nullopt;
  }

  // After the rows are framed. Only taking an image costs digits that a difference would keep.
  double reach(double cutoff, std::size_t dimensions) const {
    const double epsilon = single_ ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
    const double least = single_ ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    return cutoff * (1 + static_cast<double>(16 + dimensions) * epsilon) + 16 * epsilon * slant_ * slant_ * largest_ +
           4 * std::sqrt(least);
  }

  // The most by which the axes' squares can add up to more than a displacement's own (Gershgorin's bound).
  double stretch() const {
    double most = 1;
    for (const PeriodicBox::Vector& normal : normals_) {
      double sum = 0;
      for (const PeriodicBox::Vector& other : normals_) sum += std::abs(inner_product(normal, other));
      most = std::max(most, sum);
    }
    return most;
  }

 private:
  // Returns the largest number that enters an image; infinity where a position is out of range.
  double frame_run(const PositionedRows& set, const FramedRows& framed, std::int64_t first, std::int64_t end) const {
    const std::size_t axes = periods_.size();
    double* const coordinates = framed.coordinates.data_if<double>();
    std::fill(coordinates + first * axes, coordinates + end * axes, 0.0);
    double largest = 0;
    for (std::size_t axis = 0; axis < set.axes.size(); ++axis) {
      const std::span<const double> values = set.axes[axis].as<const double>();
      const bool wraps = !normals_.empty() || (axis < axes && std::isfinite(periods_[axis]));
      for (std::int64_t n = first; n < end; ++n) {
        const double stored = values[values.size() == 1 ? 0 : (framed.rows.empty() ? n : framed.rows[n])];
        const double x = single_ ? static_cast<float>(stored) : stored;
        if (!(std::abs(x) < kLargestCoordinate)) return INFINITY;
        if (wraps) largest = std::max(largest, std::abs(x));
        if (normals_.empty() && axis < axes) coordinates[n * axes + axis] = x;
        for (std::size_t k = 0; k < normals_.size(); ++k) coordinates[n * axes + k] += normals_[k][axis] * x;
      }
    }
    for (std::size_t k = 0; k < axes; ++k) {
      const double period = periods_[k];
      if (std::isinf(period)) continue;
      largest = std::max(largest, period);
      for (std::int64_t n = first; n < end; ++n) {
        double& x = coordinates[n * axes + k];
        if (x < 0 || x > period) x = std::clamp(x - period * std::floor(x / period), 0.0, period);
      }
    }
    return largest;
  }

  bool single_;
  std::vector<double> periods_;
  std::vector<PeriodicBox::Vector> normals_;
  double largest_ = 0;
  double slant_ = 1;  // the longest edge over the least width
};

// Of a sample of the pairs, the share that would be listed if the clusters' boxes were of a typical size.
double listed_share(const SpatialFrame& frame) {
  constexpr int kSample = 1024;
  const FramedRows& own = frame.queries ? *frame.queries : frame.input;
  const std::size_t axes = frame.periods.size();
  std::vector<std::vector<double>> gaps(axes, std::vector<double>(kSample));
  std::minstd_rand numbers;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every rank and run takes the same sample
  for (int n = 0; n < kSample; ++n) {
    const double* const a = own.coordinates.data_if<double>() + numbers() % own.count * axes;
    const double* const b = frame.input.coordinates.data_if<double>() + numbers() % frame.input.count * axes;
    for (std::size_t k = 0; k < axes; ++k)
      gaps[k][n] = std::min(std::abs(a[k] - b[k]), frame.periods[k] - std::abs(a[k] - b[k]));
  }

  // Even rows span about three median gaps, and a box half of that for each factor of 2^axes in the clusters.
  const int halvings = (static_cast<int>(std::bit_width(static_cast<std::uint64_t>(own.count / kClusterRows))) - 1) /
                       static_cast<int>(axes);
  std::vector<double> squares(kSample);
  for (const std::vector<double>& along : gaps) {
    std::vector<double> sorted = along;
    std::ranges::nth_element(sorted, sorted.begin() + kSample / 2);
    const double half_width = std::ldexp(1.5 * sorted[kSample / 2], -halvings);
    for (int n = 0; n < kSample; ++n) {
      const double gap = std::max(along[n] - half_width, 0.0);
      squares[n] += gap * gap;
    }
  }
  const auto listed = std::ranges::count_if(squares, [&](double square) { return square <= frame.squared_reach; });
  return static_cast<double>(listed) / kSample;
}

}  // namespace

std::shared_ptr<const SpatialFrame> frame_for_cutoff(double cutoff, const PeriodicBox& box, Type real,
                                                     const PositionedRows& input,
                                                     const std::optional<PositionedRows>& queries) {
  const auto [fewest, most] = std::minmax({input.rows, queries.value_or(input).rows});
  if (fewest < kLeastRowsToFrame || most > kMostRowsToFrame) return nullptr;
  Framer framer(box, real, input.axes.size());
  std::optional<FramedRows> framed = framer.frame(input);
  if (!framed) return nullptr;
  const auto frame =
      std::make_shared<SpatialFrame>(SpatialFrame{.periods = framer.periods(), .input = std::move(*framed)});
  if (queries) frame->queries = framer.frame(*queries);
  if (queries && !frame->queries) return nullptr;
  frame->reach = framer.reach(cutoff, input.axes.size());
  frame->squared_reach = framer.stretch() * frame->reach * frame->reach;

  const double share = listed_share(*frame);
  constexpr double kFewestPartners = 256;
  frame->listed_pairs = static_cast<double>(queries.value_or(input).rows) *
                        std::max(share * static_cast<double>(input.rows), kFewestPartners);
  return share <= kMostListedShare ? frame : nullptr;
}

}  // namespace everypair::detail
