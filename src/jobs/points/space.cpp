// Checks a box or the sky, brings it to the device, and puts points into it.
#include "everypair/jobs/points/space.hpp"

#include <cmath>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/points/rows.hpp"

namespace everypair::detail {
namespace {

using SpaceKind = points::Space::Kind;

points::SkewedCell skewed_cell(const PeriodicBox& given) {
  const PeriodicBox box = given.reduced();
  const std::vector<PeriodicBox::Vector> duals = box.duals();
  points::SkewedCell cell;
  for (std::size_t k = 0; k < duals.size(); ++k) {
    std::ranges::copy(box.edges()[k], cell.edges[k]);
    std::ranges::copy(duals[k], cell.duals[k]);
    cell.widths[k] = 1 / std::sqrt(duals[k][0] * duals[k][0] + duals[k][1] * duals[k][1] + duals[k][2] * duals[k][2]);
    for (const double component : box.edges()[k]) cell.size += std::abs(component);
  }
  int count = 0;
  for (const PeriodicBox::Vector& neighbour : box.neighbours()) std::ranges::copy(neighbour, cell.neighbours[count++]);
  cell.surely_nearest = box.least_width() * box.least_width() / 4 * (1 - 0x1p-20);
  return cell;
}

struct PlaceRow {
  points::Space space;
  points::Side side;
  std::int64_t dimensions;
  double* placed;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    if (space.kind == SpaceKind::sky) {
      return points::sky::unit_vector(side.element(2 * row), side.element(2 * row + 1), placed + 3 * row);
    }
    double* const own = placed + row * dimensions;
    for (std::int64_t k = 0; k < dimensions; ++k) {
      const double x = side.element(row * dimensions + k);
      own[k] = space.kind == SpaceKind::box && math::abs(x) >= space.lengths[k] ? libm::fmod(x, space.lengths[k]) : x;
    }
    if (space.kind == SpaceKind::skewed) space.cell->bring_near(own);
  }
};

struct FirstPastPole {
  points::Side side;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t& first) const {
    if (row < first && math::abs(side.element(2 * row + 1)) > 90) first = row;
  }
};

}  // namespace

void check_space(const Comparison& comparison) {
  const PeriodicBox& box = comparison.box;
  if (!comparison.sky && !box.is_given()) return;
  if (comparison.sky && box.is_given()) refuse("--sky and --box do not go together");
  const char* const metric = metric_name(comparison.metric);
  const std::int64_t dimensions = comparison.width();
  if (comparison.sky) {
    if (comparison.metric != Metric::euclidean) refuse("--sky gives an angle, and does not go with {}", metric);
    if (dimensions == 2) return;
    refuse("--sky needs a right ascension and a declination, but the points have {}", counted(dimensions, "dimension"));
  }
  if (is_similarity(comparison.metric)) refuse("--box is for distances, but {} is a similarity", metric);
  if (box.is_skewed() && comparison.metric != Metric::euclidean) {
    refuse("--box: in a skewed cell the metric must be euclidean, not {}", metric);
  }
  if (dimensions != (box.is_skewed() ? 3 : std::ssize(box.lengths()))) {
    refuse("--box does not fit points of {}", counted(dimensions, "dimension"));
  }
  if (box.is_skewed() && box.least_width() < 1e-100) refuse("--box: the cell is too small; scale it and the points up");
  if (comparison.max_distance) box.require_within_half("--max-distance", *comparison.max_distance);
}

State save_space(const Comparison& comparison) {
  if (comparison.sky) return {{"sky", Array::text("yes")}};
  if (!comparison.box.is_given()) return {};
  if (!comparison.box.is_skewed()) return {{"box", Array(comparison.box.lengths())}};
  std::vector<double> numbers;
  for (const PeriodicBox::Vector& edge : comparison.box.edges())
    numbers.insert(numbers.end(), edge.begin(), edge.end());
  return {{"cell", Array(std::move(numbers))}};
}

void restore_space(const State& saved, Comparison& comparison) {
  comparison.sky = saved.contains("sky");
  if (saved.contains("box")) {
    const auto lengths = entry(saved, "box", comparison.width()).as<const double>();
    comparison.box = PeriodicBox({lengths.begin(), lengths.end()}, static_cast<int>(lengths.size()));
  } else if (saved.contains("cell")) {
    const auto numbers = entry(saved, "cell").as<const double>();
    std::vector<PeriodicBox::Vector> edges(numbers.size() / 3);
    if (edges.empty() || edges.size() > 3) refuse("the saved state has a cell that cannot be");
    for (std::size_t n = 0; n < 3 * edges.size(); ++n) edges[n / 3][n % 3] = numbers[n];
    comparison.box = PeriodicBox(std::move(edges));
  }
}

points::Space space_kind(const Comparison& comparison) {
  if (comparison.sky) return {SpaceKind::sky};
  if (!comparison.box.is_given()) return {};
  return {comparison.box.is_skewed() ? SpaceKind::skewed : SpaceKind::box};
}

OwnedSpace::OwnedSpace(const Device& device, const Comparison& comparison) : space_(space_kind(comparison)) {
  if (space_.kind == SpaceKind::box) {
    lengths_ = device.upload("points::box", Array(comparison.box.lengths()));
    space_.lengths = lengths_.data_if<double>();
  } else if (space_.kind == SpaceKind::skewed) {
    const points::SkewedCell cell = skewed_cell(comparison.box);
    cell_ = device.allocate<points::SkewedCell>("points::cell", 1);
    device.copy(cell_.data(), Place::device, &cell, Place::host, 1);
    space_.cell = cell_.data();
  }
}

PointSet OwnedSpace::place(const Device& device, const PointSet& rows) const {
  const std::int64_t dimensions = space_.kind == SpaceKind::sky ? 3 : rows.dimensions;
  PointSet placed{rows.rows, dimensions, device.allocate("points::placed", Type::f64, rows.rows * dimensions)};
  device.for_each("points::place", rows.rows,
                  PlaceRow{space_, side_of(rows), dimensions, placed.values.data_if<double>()});
  return placed;
}

void OwnedSpace::check(const Device& device, const PointSet& rows, const char* name) const {
  if (space_.kind != SpaceKind::sky) return;
  const std::int64_t row = device.reduce<Kokkos::Min<std::int64_t, Kokkos::HostSpace>>(
      "points::check_declinations", rows.rows, FirstPastPole{side_of(rows)});
  if (row >= rows.rows) return;
  const Array element = device.download(rows.values.slice(2 * row + 1, 1));
  refuse(
      "row {} of the {} has the declination {}, which is not from -90 to 90; --sky takes the right ascension first, "
      "and both in degrees",
      row, name, side_of({1, 1, element}).element(0));
}

}  // namespace everypair::detail
