// The periodic cell of sums and searches: a length for each axis, or in three dimensions edges of any skew.
#pragma once
#include <array>
#include <string_view>
#include <vector>

namespace everypair::detail {

class PeriodicBox {
 public:
  using Vector = std::array<double, 3>;

  // Open along every axis.
  PeriodicBox() = default;

  // The numbers of --box: one length, one for each axis, or for three axes the vectors a, b and c.
  PeriodicBox(std::vector<double> numbers, int axes);

  // One to three edges, beside which space is open. Refuses a flat cell. Edges along the axes give a rectangular box.
  explicit PeriodicBox(std::vector<Vector> edges);

  bool is_given() const { return is_skewed() || !lengths_.empty(); }
  bool is_skewed() const { return !edges_.empty(); }

  // Of a rectangular box, for each axis; infinite where it is open.
  const std::vector<double>& lengths() const { return lengths_; }

  // Of a skewed box. The inner product with dual k is a displacement's share of edge k. Taking away the rounded shares
  // gives the nearest image, where that is nearer than half the least width.
  const std::vector<Vector>& edges() const { return edges_; }
  std::vector<Vector> duals() const;

  // The same lattice by its shortest edges (Minkowski's reduction). There, the nearest image at any distance is what
  // rounding gives, or that plus or minus one of the `neighbours`.
  PeriodicBox reduced() const;
  std::vector<Vector> neighbours() const;

  // Between opposite faces.
  double least_width() const;

  // Refuses a cutoff or limit within which a point could meet two images of another.
  void require_within_half(std::string_view option, double distance) const;

 private:
  std::vector<double> lengths_;
  std::vector<Vector> edges_;
};

inline double inner_product(const PeriodicBox::Vector& a, const PeriodicBox::Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

}  // namespace everypair::detail
