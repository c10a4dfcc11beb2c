// Seeded inputs for the bit jobs, and their answers from plain loops that share no code with the kernels.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "everypair/jobs/bits/jobs.hpp"

namespace bit_tests {

using everypair::Metric;

// `mixed` has rows of every weight, with empty and full ones. In `drifting`, each row is a step from the one before. In
// `sorted`, ever more of the first bits are set, and queries lie anywhere among the rows. `fading` rows are ever
// emptier.
enum class Data : std::uint8_t { random, sparse, mixed, clumped, drifting, equal, sorted, fading };

struct SampleShape {
  Metric metric;
  Data data;
  int width;
  int rows;
  int queries = 0;  // 0: one set
};

// A distance over 1, or 1 - similarity.
struct Ratio {
  std::int32_t numerator;
  std::int32_t denominator;

  bool operator<(const Ratio& other) const {
    return std::int64_t{numerator} * other.denominator < std::int64_t{other.numerator} * denominator;
  }
};

struct PlainLimit {
  std::optional<Ratio> most;  // for Tanimoto, in thousandths
  int min_sites = 0;
};

// A result's columns; doubles hold all their values exactly.
using Columns = std::vector<std::vector<double>>;

class Sample {
 public:
  explicit Sample(const SampleShape& shape);

  const SampleShape& shape() const { return shape_; }
  std::string name() const;
  int rows() const { return shape_.queries > 0 ? shape_.queries : shape_.rows; }
  const std::vector<std::string>& letters(bool queries) const { return queries ? queries_ : input_; }
  everypair::detail::Comparison comparison(const PlainLimit& limit = {}) const;

  // A limit that about this share of the pairs pass.
  PlainLimit limit_for(double share) const;

  Columns matrix(bool square, bool long_form) const;
  Columns knn(int k, const PlainLimit& limit) const;
  Columns within(const PlainLimit& limit) const;
  Columns counts(const PlainLimit& limit) const;
  Columns closest(int k, const PlainLimit& limit) const;
  Columns histogram(int bins) const;
  Columns components(const PlainLimit& limit) const;
  Columns butina(const PlainLimit& limit) const;

 private:
  struct Pair {
    int i;
    int j;
  };

  Ratio ratio(Pair pair) const { return ratios_[std::size_t{1} * pair.i * shape_.rows + pair.j]; }
  double value(Pair pair) const;
  bool passes(Pair pair, const PlainLimit& limit) const;
  std::vector<Pair> partners(int i, const PlainLimit& limit) const;
  std::vector<Pair> all_pairs(const PlainLimit& limit) const;
  void keep_best(std::vector<Pair>& pairs, int k) const;
  Columns listed(const std::vector<Pair>& pairs) const;

  SampleShape shape_;
  std::vector<std::string> input_;
  std::vector<std::string> queries_;
  std::vector<Ratio> ratios_;
  std::vector<int> sites_;
};

}  // namespace bit_tests
