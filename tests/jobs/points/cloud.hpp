// Seeded points, and their answers from plain loops that share no code with the kernels.
#pragma once
#include <optional>

#include "support/search_driver.hpp"

namespace point_tests {

using everypair::Metric;
using namespace everypair::detail;
using namespace search_tests;

// `lattice` has small integers, and so many ties. `uneven` rows and columns differ in scale by many powers of ten, and
// some rows are zeros. `outliers` has a few rows that no half can hold beside the rest. `sorted` rows lie along a
// curve.
enum class Spread : std::uint8_t {
  random,
  clumped,
  duplicated,
  equal,
  lattice,
  shifted,
  uneven,
  outliers,
  sorted,
  tiny,
  huge
};

struct CloudShape {
  Metric metric;
  Spread spread;
  Type type;
  int dimensions;
  int rows;
  int queries = 0;
  bool skips = false;
};

class Cloud {
 public:
  explicit Cloud(const CloudShape& shape);

  const CloudShape& shape() const { return shape_; }
  std::string name() const;
  Comparison comparison(std::optional<double> limit = {}) const;

  // The rest takes time and memory for every pair.
  double value(int i, int j) const;

  // The value of a pair that is about as good as this share of them.
  double quantile(double share) const;

  Columns knn(int k, std::optional<double> limit, bool self) const;
  Columns within(double limit) const;
  Columns counts(double limit) const;
  Columns components(double limit) const;
  Columns closest(int k) const;
  Columns histogram(const std::vector<double>& edges) const;
  Columns matrix() const;

 private:
  struct Pair {
    int i;
    int j;
    double value;
  };

  int query_rows() const { return shape_.queries > 0 ? shape_.queries : shape_.rows; }
  bool is_better(double a, double b) const { return is_similarity(shape_.metric) ? a > b : a < b; }
  bool is_skipped(int i, int j) const;
  const std::vector<Pair>& pairs() const;
  const std::vector<Pair>& best_first() const;

  CloudShape shape_;
  std::vector<double> numbers_;  // the input's, and then the queries'
  mutable std::vector<Pair> pairs_;
  mutable std::vector<Pair> best_first_;
};

}  // namespace point_tests
