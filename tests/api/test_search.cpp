// The searches' weights, skips, `self` and `prepare`, against plain loops.
#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <tuple>

#include "views.hpp"

namespace search_tests {
namespace {

using namespace everypair;
using api_tests::values_of;
using Numbers = std::vector<std::int64_t>;
using Rows = std::vector<std::uint64_t>;

constexpr int kWidth = 24;

// With equal rows, rows of zeros and many weights.
Rows random_rows(int count) {
  std::mt19937_64 random(count);
  Rows rows(count);
  for (std::uint64_t& row : rows) {
    const std::uint64_t bits = random();
    row = (bits | bits >> 32) % (1U << kWidth) >> random() % kWidth;
  }
  return rows;
}

BitVectors vectors_of(const Rows& rows, int width = kWidth) {
  return {api_tests::filled_view<BitVectors::Words::non_const_type>(rows, rows.size(), 1), width};
}

struct Listed {
  Numbers i;
  Numbers j;
  std::vector<double> similarity;
};

void check_pairs(const Pairs& found, const Listed& expected) {
  REQUIRE(!expected.i.empty());
  CHECK(values_of(found.i) == expected.i);
  CHECK(values_of(found.j) == expected.j);
  CHECK(values_of(found.similarity) == expected.similarity);
}

// Tversky with weights in tenths, of which Tanimoto and Dice are cases. Fractions this short are equal where their
// doubles are.
struct Plain {
  Metric metric = Metric::tversky;
  int alpha = 0;
  int beta = 0;
  Rows input{};
  Rows queries{};  // empty for one set
  std::vector<RowPair> skip{};
  Numbers groups{};

  std::int64_t rows() const { return std::ssize(queries.empty() ? input : queries); }
  std::int64_t columns() const { return std::ssize(input); }
  bool is_triangle() const { return queries.empty() && alpha == beta; }

  double value(std::int64_t i, std::int64_t j, int scale = 1) const {
    const std::uint64_t a = (queries.empty() ? input : queries)[i];
    const std::uint64_t b = input[j];
    const int both = 10 * std::popcount(a & b);
    if (both == 0) return 0;
    return static_cast<double>(scale * both) / (alpha * std::popcount(a & ~b) + beta * std::popcount(b & ~a) + both);
  }

  bool pairs(std::int64_t i, std::int64_t j) const {
    const bool one_set = queries.empty();
    if ((one_set && i == j) || groups[one_set ? i : columns() + i] == groups[j]) return false;
    return std::none_of(skip.begin(), skip.end(), [&](RowPair pair) {
      return (pair.i == i && pair.j == j) || (one_set && pair.i == j && pair.j == i);
    });
  }

  Listed within(double least) const {
    Listed all;
    for (std::int64_t i = 0; i < rows(); ++i) {
      for (std::int64_t j = is_triangle() ? i : 0; j < columns(); ++j) {
        if (value(i, j) < least || !pairs(i, j)) continue;
        all.i.push_back(i);
        all.j.push_back(j);
        all.similarity.push_back(value(i, j));
      }
    }
    return all;
  }

  Listed closest(int k) const {
    const Listed all = within(0);
    Numbers order(all.i.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](auto m, auto n) { return all.similarity[m] > all.similarity[n]; });
    Listed best;
    for (int n = 0; n < k; ++n) {
      best.i.push_back(all.i[order[n]]);
      best.j.push_back(all.j[order[n]]);
      best.similarity.push_back(all.similarity[order[n]]);
    }
    return best;
  }

  Listed knn(int k, bool self) const {
    Listed best;
    for (std::int64_t i = 0; i < rows(); ++i) {
      Numbers order;
      for (std::int64_t j = 0; j < columns(); ++j) {
        if (pairs(i, j)) order.push_back(j);
      }
      std::stable_sort(order.begin(), order.end(), [&](auto m, auto n) { return value(i, m) > value(i, n); });
      if (self) order.insert(order.begin(), i);
      for (int n = 0; n < k; ++n) {
        best.j.push_back(order[n]);
        best.similarity.push_back(value(i, order[n]));
      }
    }
    return best;
  }

  template <class Options>
  Options with_metric(Options options) const {
    options.metric = metric;
    if (metric == Metric::tversky) std::tie(options.alpha, options.beta) = std::pair(alpha / 10.0, beta / 10.0);
    if constexpr (!std::is_same_v<Options, ClusterOptions>) {
      if (!queries.empty()) options.queries = vectors_of(queries);
    }
    if constexpr (!std::is_same_v<Options, MatrixOptions>) {
      options.skip = skip;
      options.skip_same = groups;
    }
    return options;
  }
};

Plain with_rows(Plain plain, int queries) {
  plain.input = random_rows(150);
  plain.queries = random_rows(queries);
  std::mt19937_64 random(1);
  for (int row = 0; row < plain.columns() + queries; ++row)
    plain.groups.push_back(static_cast<std::int64_t>(random() % 4) * -(std::int64_t{1} << 40));
  const Listed near = plain.within(0.8);
  for (std::size_t n = 0; n < near.i.size(); n += 9) plain.skip.push_back({near.i[n], near.j[n]});
  plain.skip.push_back(plain.skip.front());
  return plain;
}

void check_lists(const Context& context, const BitVectors& input, const Plain& plain) {
  for (const bool self : {false, plain.queries.empty()}) {
    const auto found = knn(context, input, plain.with_metric(NearestOptions{.k = 4, .self = self}));
    const Listed expected = plain.knn(4, self);
    CHECK(values_of(found.j) == expected.j);
    CHECK(values_of(found.similarity) == expected.similarity);
  }
  check_pairs(closest(context, input, plain.with_metric(NearestOptions{.k = 99})), plain.closest(99));

  std::vector<double> values;
  for (std::int64_t i = 0; i < plain.rows(); ++i) {
    for (std::int64_t j = plain.is_triangle() ? i + 1 : 0; j < plain.columns(); ++j)
      values.push_back(plain.value(i, j));
  }
  CHECK(values_of(matrix(context, input, plain.with_metric(MatrixOptions{})).similarity) == values);

  Numbers bins(8);
  const Listed all = plain.within(0);
  for (std::size_t n = 0; n < all.i.size(); ++n)
    ++bins[std::min(static_cast<int>(plain.value(all.i[n], all.j[n], 8)), 7)];
  CHECK(values_of(histogram(context, input, plain.with_metric(HistogramOptions{.bins = 8})).count) == bins);
}

void check_limits(const Context& context, const BitVectors& input, const Plain& plain) {
  const Limit limit{.min_similarity = 0.8};
  const Listed near = plain.within(0.8);
  const auto passing = plain.with_metric(WithinOptions{.limit = limit});
  check_pairs(within(context, input, passing), near);

  Numbers counts(plain.rows());
  for (std::size_t n = 0; n < near.i.size(); ++n) {
    ++counts[near.i[n]];
    if (plain.is_triangle()) ++counts[near.j[n]];
  }
  CHECK(values_of(count_within(context, input, passing).count) == counts);

  if (!plain.is_triangle()) return;
  Numbers first(plain.rows());
  std::iota(first.begin(), first.end(), 0);
  for (std::size_t n = 0; n < near.i.size(); ++n) {
    const auto [low, high] = std::minmax({first[near.i[n]], first[near.j[n]]});
    std::replace(first.begin(), first.end(), high, low);
  }
  const auto grouping = plain.with_metric(ClusterOptions{.limit = limit});
  CHECK(values_of(clusters(context, input, grouping).cluster) == first);
}

}  // namespace

TEST_CASE("every search takes weights and skips, on plain and prepared rows", "[mpi]") {
  Workspace workspace;
  const Context context{.communicator = test_communicator(), .workspace = &workspace};
  for (const Plain& kind : {Plain{Metric::tversky, 9, 1}, Plain{Metric::tversky, 3, 3}, Plain{Metric::dice, 5, 5},
                            Plain{Metric::jaccard, 10, 10}}) {
    for (const int queries : {0, 40}) {
      const Plain plain = with_rows(kind, queries);
      const BitVectors input = vectors_of(plain.input);
      const std::vector inputs{input, prepare(context, input, plain.metric), prepare(context, input)};
      for (std::size_t form = 0; form < inputs.size(); ++form) {
        CAPTURE(plain.alpha, plain.beta, queries, form);
        check_lists(context, inputs[form], plain);
        check_limits(context, inputs[form], plain);
      }
    }
  }
}

TEST_CASE("prepared rows outlive their workspace, and do not vouch for other rows") {
  const Plain plain = with_rows({Metric::tanimoto, 10, 10}, 0);
  BitVectors prepared;
  {
    Workspace workspace;
    const Context context{.workspace = &workspace};
    prepared = prepare(context, vectors_of(plain.input), plain.metric);
    check_limits(context, prepared, plain);
  }
  check_limits({}, prepared, plain);

  Plain reversed = plain;
  std::reverse(reversed.input.begin(), reversed.input.end());
  BitVectors changed = prepared;
  changed.words = vectors_of(reversed.input).words;
  check_limits({}, changed, reversed);

  prepared.width = kWidth - 1;
  CHECK_THROWS_AS(matrix({}, prepared), Error);
  CHECK_THROWS_AS(prepare({}, vectors_of(plain.input, kWidth - 1)), Error);
}

TEST_CASE("cosine's limit is exact in the library too") {
  // 3 / sqrt(4 * 25)
  const BitVectors input = vectors_of({0xf, (std::uint64_t{1} << 26) - 2}, 64);
  const auto passing = [&](double least) {
    return values_of(within({}, input, {.metric = Metric::cosine, .limit = {.min_similarity = least}}).similarity);
  };
  CHECK(passing(0.3) == std::vector{0.3});
  CHECK(passing(0.30000000000000004).empty());
}

TEST_CASE("options that do not fit a search are refused on every rank", "[mpi]") {
  const Context context{.communicator = test_communicator()};
  const BitVectors input = vectors_of({1, 2, 3});
  const auto refusal = [&](const NearestOptions& options) {
    return api_tests::error_of([&] { knn(context, input, options); });
  };
  using api_tests::says;
  CHECK(says(refusal({.alpha = 1, .beta = 1}), "tversky"));
  CHECK(says(refusal({.metric = Metric::tversky, .alpha = 1}), "beta"));
  CHECK(says(refusal({.metric = Metric::tversky, .alpha = -1, .beta = 1}), "alpha"));
  CHECK(says(refusal({.metric = Metric::dice, .limit = {.max_distance = 1}}), "similarity"));
  CHECK(says(refusal({.skip_same = {0, 1}}), "skip_same"));
  CHECK(says(refusal({.queries = input, .skip_same = {0, 1, 2}}), "skip_same"));
  CHECK(says(refusal({.skip = {{0, 3}}}), "3"));
  CHECK(says(refusal({.skip = {{-1, 0}}}), "-1"));
  CHECK(says(refusal({.queries = input, .self = true}), "queries"));
  CHECK_THROWS_AS(closest(context, input, {.self = true}), Error);
  const ClusterOptions uneven{Metric::tversky, {.min_similarity = 0.5}, {}, 1, 0};
  CHECK_THROWS_AS(clusters(context, input, uneven), Error);
}

}  // namespace search_tests
