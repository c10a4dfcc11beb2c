// Seeded inputs for the bit jobs, and their answers from plain loops that share no code with the kernels.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "everypair/jobs/bits/comparison.hpp"
#include "support/search_driver.hpp"

namespace bit_tests {

using everypair::Metric;
using namespace search_tests;

// `mixed` has rows of every weight, with empty and full ones. In `drifting`, each row is a step from the one before. In
// `sorted`, ever more of the first bits are set, and queries lie anywhere among the rows. `fading` rows are ever
// emptier. `families` are clumps of sparse rows.
enum class Data : std::uint8_t { random, sparse, mixed, clumped, drifting, equal, sorted, fading, families };

struct SampleShape {
  Metric metric;
  Data data;
  int width;
  int rows;
  int queries = 0;  // 0: one set
  int alpha = 0;    // Tversky's weights, in tenths
  int beta = 0;
  bool skips = false;  // some groups, and some listed pairs
};

// A distance over 1, or 1 - similarity, or for the cosine 1 - its square.
struct Ratio {
  std::int32_t numerator;
  std::int32_t denominator;

  bool operator<(const Ratio& other) const {
    return std::int64_t{numerator} * other.denominator < std::int64_t{other.numerator} * denominator;
  }
};

struct PlainLimit {
  std::optional<Ratio> most;
  int min_sites = 0;
  int thousandths = 0;  // the least similarity that `most` stands for
};

// A result's columns; doubles hold all their values exactly.
class Sample {
 public:
  explicit Sample(const SampleShape& shape);

  const SampleShape& shape() const { return shape_; }
  std::string name() const;
  int rows() const { return shape_.queries > 0 ? shape_.queries : shape_.rows; }
  bool is_similarity() const { return shape_.metric != Metric::hamming && shape_.metric != Metric::snp; }
  bool is_symmetric() const { return shape_.alpha == shape_.beta; }
  const std::vector<std::string>& letters(bool queries) const { return queries ? queries_ : input_; }
  everypair::detail::Comparison comparison(const PlainLimit& limit = {}) const;

  // As kernels take it. It points into `rows`, which must have come from `comparison`.
  static everypair::detail::BitPairs pairs_on_host(const everypair::detail::Comparison& rows);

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
  bool has_both_orders() const { return shape_.queries > 0 || !is_symmetric(); }
  Ratio ratio_of(int both, int only_i, int only_j) const;
  void choose_skips();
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
  std::vector<std::int64_t> groups_;  // of the input, then of the queries
  std::vector<std::int64_t> listed_;
  std::vector<bool> skipped_;
};

}  // namespace bit_tests
