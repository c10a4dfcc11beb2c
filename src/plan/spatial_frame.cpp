// Bounds round outward by more than a kernel's own rounding of positions, images and squares.
#include "everypair/plan/spatial_frame.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "everypair/core/row_runs.hpp"
#include "everypair/exec/real_column.hpp"
#include "everypair/kernels/sum/near_lists.hpp"

namespace everypair::detail {
namespace {

// With fewer rows on either side, ordering them takes longer than all their pairs.
constexpr std::int64_t kLeastRowsToFrame = kOnHost ? 1024 : 32768;
constexpr std::int64_t kMostRowsToFrame = (std::int64_t{1} << 31) - 1;
constexpr double kLargestCoordinate = 1e150;  // so that squares of gaps are finite

// A list meets each pair of one set twice, and costs more a pair than the grid does.
constexpr double kMostListedShare = 0.3;

// Finds the largest number that enters an image; infinity where a position is out of range.
struct FrameRows {
  RealColumn positions[points::kMostTreeDimensions];
  int dimensions;
  bool single;
  const std::uint32_t* rows;  // null for all

  int axes;
  bool is_skewed;
  double normals[3][3];
  double periods[points::kMostTreeDimensions];
  double* coordinates;

  KOKKOS_FUNCTION void operator()(std::int64_t n, double& largest) const {
    double framed[points::kMostTreeDimensions] = {};
    for (int k = 0; k < dimensions; ++k) {
      const double stored = positions[k][rows != nullptr ? rows[n] : n];
      const double x = single ? static_cast<float>(stored) : stored;
      if (!(math::abs(x) < kLargestCoordinate)) largest = INFINITY;
      if (is_skewed || periods[k] < INFINITY) largest = math::max(largest, math::abs(x));
      if (!is_skewed) framed[k] = x;
      for (int axis = 0; is_skewed && axis < axes; ++axis) framed[axis] += normals[axis][k] * x;
    }
    for (int axis = 0; axis < axes; ++axis) {
      const double x = framed[axis];
      const double period = periods[axis];
      const bool wraps = period < INFINITY && (x < 0 || x > period);
      coordinates[n * axes + axis] = wraps ? math::min(math::max(x - period * std::floor(x / period), 0.0), period) : x;
    }
  }
};

struct TakeRows {
  const double* coordinates;
  const std::int64_t* rows;
  std::int64_t axes;
  double* taken;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { taken[n] = coordinates[rows[n / axes] * axes + n % axes]; }
};

class Framer {
 public:
  Framer(const PeriodicBox& box, Type real, std::size_t dimensions, const Device* device)
      : device_(device), single_(real == Type::f32) {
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
    largest_ = std::max(largest_, fill(set, framed));
    for (const double period : periods_) largest_ = std::max(largest_, std::isfinite(period) ? period : 0);
    return largest_ < kLargestCoordinate && are_further_axes_in_range(set, framed) ? std::optional(std::move(framed))
                                                                                   : std::nullopt;
  }

  // The coordinates of these rows, on the host.
  Array take(const FramedRows& framed, const std::vector<std::int64_t>& rows) const {
    const std::int64_t size = std::ssize(rows) * std::ssize(periods_);
    const Array listed = placed(Array::borrow(rows.data(), std::ssize(rows)));
    const Array taken = allocate(size);
    const TakeRows take{framed.coordinates.data_if<double>(), listed.data_if<std::int64_t>(), std::ssize(periods_),
                        taken.data_if<double>()};
    for (std::int64_t n = 0; device_ == nullptr && n < size; ++n) take(n);
    if (device_ != nullptr) device_->for_each("sum::take_rows", size, take);
    return device_ != nullptr ? device_->download(taken) : taken;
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
  Array placed(const Array& rows) const {
    return device_ != nullptr ? device_->upload("sum::framed_rows", rows) : rows;
  }

  Array allocate(std::int64_t size) const {
    return device_ != nullptr ? device_->allocate("sum::frame", Type::f64, size) : Array(Type::f64, size);
  }

  // Gives the rows their coordinates, and returns what FrameRows finds.
  double fill(const PositionedRows& set, FramedRows& framed) const {
    framed.coordinates = allocate(framed.count * std::ssize(periods_));
    FrameRows pass{.dimensions = std::min(static_cast<int>(set.axes.size()), points::kMostTreeDimensions),
                   .single = single_,
                   .axes = static_cast<int>(periods_.size()),
                   .is_skewed = !normals_.empty(),
                   .coordinates = framed.coordinates.data_if<double>()};
    std::ranges::copy(periods_, pass.periods);
    for (std::size_t axis = 0; axis < normals_.size(); ++axis) std::ranges::copy(normals_[axis], pass.normals[axis]);
    std::vector<Array> kept;
    if (!framed.rows.empty()) {
      pass.rows = kept.emplace_back(placed(Array::borrow(framed.rows.data(), framed.count))).data_if<std::uint32_t>();
    }
    for (int k = 0; k < pass.dimensions; ++k) {
      pass.positions[k] = device_ != nullptr ? real_column(*device_, set.axes[k], kept) : real_column(set.axes[k]);
    }
    if (device_ != nullptr)
      return device_->reduce<Kokkos::Max<double, Kokkos::HostSpace>>("sum::frame_rows", framed.count, pass);
    return std::ranges::max(map_row_runs(framed.count, [&](std::int64_t first, std::int64_t end) {
      double largest = 0;
      for (std::int64_t n = first; n < end; ++n) pass(n, largest);
      return largest;
    }));
  }

  // Those on the device are known to be.
  bool are_further_axes_in_range(const PositionedRows& set, const FramedRows& framed) const {
    const double most = single_ ? std::numeric_limits<float>::max() : kLargestCoordinate;
    for (std::size_t k = points::kMostTreeDimensions; k < set.axes.size(); ++k) {
      const RealColumn values = real_column(set.axes[k]);
      for (std::int64_t n = 0; set.axes[k].place() == Place::host && n < framed.count; ++n) {
        if (!(std::abs(values[framed.rows.empty() ? n : framed.rows[n]]) < most)) return false;
      }
    }
    return true;
  }

  const Device* device_;  // null on the host
  bool single_;
  std::vector<double> periods_;
  std::vector<PeriodicBox::Vector> normals_;
  double largest_ = 0;
  double slant_ = 1;  // the longest edge over the least width
};

// Of a sample of the pairs, the share that would be listed if the clusters' boxes were of a typical size.
double listed_share(const Framer& framer, const SpatialFrame& frame) {
  constexpr int kSample = 1024;
  const FramedRows& own = frame.queries ? *frame.queries : frame.input;
  const std::size_t axes = frame.periods.size();
  std::vector<std::vector<double>> gaps(axes, std::vector<double>(kSample));
  std::minstd_rand numbers;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every rank and run takes the same sample
  std::array<std::vector<std::int64_t>, 2> rows;
  for (int n = 0; n < 2 * kSample; ++n) {
    rows[n % 2].push_back(static_cast<std::int64_t>(numbers() % (n % 2 == 0 ? own : frame.input).count));
  }
  const std::array sides{framer.take(own, rows[0]), framer.take(frame.input, rows[1])};
  for (int n = 0; n < kSample; ++n) {
    const double* const a = sides[0].data_if<double>() + n * axes;
    const double* const b = sides[1].data_if<double>() + n * axes;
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
                                                     const std::optional<PositionedRows>& queries,
                                                     const Device* device) {
  const auto [fewest, most] = std::minmax({input.rows, queries.value_or(input).rows});
  if (fewest < kLeastRowsToFrame || most > kMostRowsToFrame) return nullptr;
  Framer framer(box, real, input.axes.size(), device);
  std::optional<FramedRows> framed = framer.frame(input);
  if (!framed) return nullptr;
  const auto frame =
      std::make_shared<SpatialFrame>(SpatialFrame{.periods = framer.periods(), .input = std::move(*framed)});
  if (queries) frame->queries = framer.frame(*queries);
  if (queries && !frame->queries) return nullptr;
  frame->reach = framer.reach(cutoff, input.axes.size());
  frame->squared_reach = framer.stretch() * frame->reach * frame->reach;

  const double share = listed_share(framer, *frame);
  constexpr double kFewestPartners = 256;
  frame->listed_pairs = static_cast<double>(queries.value_or(input).rows) *
                        std::max(share * static_cast<double>(input.rows), kFewestPartners);
  return share <= kMostListedShare ? frame : nullptr;
}

}  // namespace everypair::detail
