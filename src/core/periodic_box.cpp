// Checks a periodic cell, and works out its duals, its width and its shortest edges.
#include "everypair/core/periodic_box.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

using Vector = PeriodicBox::Vector;

Vector plus_times(const Vector& a, double factor, const Vector& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

// The part of edge k that is at right angles to the others.
Vector height_of(std::vector<Vector> edges, std::size_t k) {
  std::swap(edges[k], edges.back());
  for (std::size_t n = 0; n < edges.size(); ++n) {
    for (std::size_t later = n + 1; later < edges.size(); ++later) {
      edges[later] = plus_times(edges[later],
                                -inner_product(edges[later], edges[n]) / inner_product(edges[n], edges[n]), edges[n]);
    }
  }
  return edges.back();
}

// Every sum of the edges with factors of -1, 0 and 1. The middle one is 0, and the two halves are opposite.
std::vector<Vector> small_sums(const std::vector<Vector>& edges) {
  std::vector<Vector> sums{{}};
  for (const Vector& edge : edges) {
    std::vector<Vector> more;
    for (const double factor : {-1, 0, 1}) {
      for (const Vector& sum : sums) more.push_back(plus_times(sum, factor, edge));
    }
    sums = std::move(more);
  }
  return sums;
}

// Programs that compute a cell from its angles leave a rounding error where a right angle gives 0. Else -1.
int axis_along(const Vector& edge) {
  constexpr double kRounding = 1e-14;
  for (int axis = 0; axis < 3; ++axis) {
    const double skew = std::max(std::abs(edge[(axis + 1) % 3]), std::abs(edge[(axis + 2) % 3]));
    if (skew <= kRounding * std::abs(edge[axis])) return axis;
  }
  return -1;
}

}  // namespace

PeriodicBox::PeriodicBox(std::vector<double> numbers, int axes) {
  if (axes == 3 && numbers.size() == 9) {
    std::vector<Vector> edges(3);
    for (int n = 0; n < 9; ++n) edges[n / 3][n % 3] = numbers[n];
    *this = PeriodicBox(std::move(edges));
    return;
  }
  if (numbers.size() == 1) numbers.assign(axes, double{numbers.front()});
  if (std::ssize(numbers) != axes) {
    refuse(
        "--box needs one length, or one for each of the {} columns of the position, not {}{}", axes, numbers.size(),
        axes == 3 || numbers.size() == 9 ? "; in three dimensions it also takes the nine numbers of a, b and c" : "");
  }
  for (const double length : numbers) {
    if (!(length > 0)) refuse("--box needs lengths above 0, not {}", length);
  }
  lengths_ = std::move(numbers);
}

PeriodicBox::PeriodicBox(std::vector<Vector> edges) {
  for (const Vector& edge : edges) {
    if (!std::isfinite(inner_product(edge, edge))) refuse("--box: the vectors of a cell must be finite");
  }
  constexpr double kLeastSineSquared = 1e-12;
  for (std::size_t k = 0; k < edges.size(); ++k) {
    const Vector height = height_of(edges, k);
    if (!(inner_product(height, height) > kLeastSineSquared * inner_product(edges[k], edges[k]))) {
      refuse("--box: the cell is flat, since its vectors lie in one plane or one of them is 0");
    }
  }
  if (std::ranges::any_of(edges, [](const Vector& edge) { return axis_along(edge) < 0; })) {
    edges_ = std::move(edges);
    return;
  }
  lengths_.assign(3, INFINITY);
  for (const Vector& edge : edges) lengths_[axis_along(edge)] = std::abs(edge[axis_along(edge)]);
}

std::vector<Vector> PeriodicBox::duals() const {
  std::vector<Vector> duals;
  for (std::size_t k = 0; k < edges_.size(); ++k) {
    const Vector height = height_of(edges_, k);
    duals.push_back(plus_times({}, 1 / inner_product(height, height), height));
  }
  return duals;
}

// In up to three dimensions, edges are reduced once no small sum of the others shortens any. The rounded projections
// only get there sooner.
PeriodicBox PeriodicBox::reduced() const {
  PeriodicBox box = *this;
  for (bool shortened = true; shortened;) {
    shortened = false;
    for (std::size_t k = 0; k < box.edges_.size(); ++k) {
      Vector& edge = box.edges_[k];
      std::vector<Vector> others = box.edges_;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(k));
      for (const Vector& step : small_sums(others)) {
        if (step == Vector{}) continue;
        const Vector shorter =
            plus_times(edge, -std::nearbyint(inner_product(edge, step) / inner_product(step, step)), step);
        if (!(inner_product(shorter, shorter) < inner_product(edge, edge) * (1 - 0x1p-48))) continue;
        edge = shorter;
        shortened = true;
      }
    }
  }
  return box;
}

std::vector<Vector> PeriodicBox::neighbours() const {
  std::vector<Vector> sums = small_sums(edges_);
  sums.resize(sums.size() / 2);
  return sums;
}

double PeriodicBox::least_width() const {
  double least = INFINITY;
  for (const double length : lengths_) least = std::min(least, length);
  for (std::size_t k = 0; k < edges_.size(); ++k) {
    const Vector height = height_of(edges_, k);
    least = std::min(least, std::sqrt(inner_product(height, height)));
  }
  return least;
}

// A skewed cell's width is itself rounded, and a distance of exactly half must pass.
void PeriodicBox::require_within_half(std::string_view option, double distance) const {
  const double width = least_width();
  if (!(distance > width / 2 * (is_skewed() ? 1 + 0x1p-48 : 1))) return;
  refuse("{} {} is more than half the {} {}", option, distance, is_skewed() ? "cell's least width" : "box length",
         width);
}

}  // namespace everypair::detail
