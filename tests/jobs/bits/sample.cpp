// Makes samples, and answers each job the slow way.
#include "sample.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <tuple>

namespace bit_tests {
namespace {

using everypair::detail::Array;
using everypair::detail::BitRows;
using everypair::detail::BitSet;

constexpr int kAlwaysKnown = 5;

std::vector<std::string> make_letters(const SampleShape& shape) {
  std::mt19937 random(shape.width * 7919 + shape.rows);
  const auto fresh = [&](unsigned percent) {
    std::string row(shape.width, '0');
    for (char& letter : row) {
      const bool set = random() % 100 < percent;
      letter = shape.metric == Metric::snp ? "ACGTACGTN"[set ? random() % 9 : 0] : "01"[set ? 1 : 0];
    }
    return row;
  };
  const auto changed = [&](std::string row, unsigned most) {
    for (unsigned changes = random() % (most + 1); changes > 0; --changes) {
      char& letter = row[random() % row.size()];
      letter = shape.metric == Metric::snp ? "ACGTN"[random() % 5] : "10"[letter - '0'];
    }
    return row;
  };
  const auto ramp = [&](std::size_t place) {
    const std::size_t set = shape.width * place / shape.rows;
    const std::string row = fresh(0).replace(0, set, set, shape.metric == Metric::snp ? 'C' : '1');
    return shape.metric == Metric::snp ? changed(row, 3) : row;
  };
  std::vector<std::string> rows{fresh(50)};
  while (std::ssize(rows) < shape.rows + shape.queries) {
    switch (shape.data) {
      case Data::random: rows.push_back(fresh(50)); break;
      case Data::sparse: rows.push_back(fresh(3)); break;
      case Data::mixed: rows.push_back(fresh(random() % 11 * 10)); break;
      case Data::clumped:
        rows.push_back(random() % 20 == 0 ? fresh(50) : changed(rows[random() % rows.size()], 3));
        break;
      case Data::families:
        rows.push_back(random() % 3 != 0 ? fresh(3 + random() % 5)
                                         : changed(rows[rows.size() - 1 - random() % rows.size() / 8], 7));
        break;
      case Data::drifting: rows.push_back(changed(rows.back(), 1)); break;
      case Data::equal: rows.push_back(rows.front()); break;
      case Data::sorted:
        rows.push_back(ramp(std::ssize(rows) < shape.rows ? rows.size() : random() % shape.rows));
        break;
      case Data::fading: rows.push_back(fresh(50 - 50 * rows.size() / (shape.rows + shape.queries))); break;
    }
  }
  return rows;
}

// Bit b of a row is `is_set(row, b)`.
template <class IsSet>
BitRows pack(const std::vector<std::string>& rows, std::int64_t width, const IsSet& is_set) {
  BitRows packed{std::ssize(rows), width};
  std::vector<std::uint64_t> words(packed.rows * packed.words_per_row());
  for (std::int64_t row = 0; row < packed.rows; ++row) {
    for (std::int64_t bit = 0; bit < width; ++bit) {
      if (is_set(rows[row], bit)) words[row * packed.words_per_row() + bit / 64] |= std::uint64_t{1} << bit % 64;
    }
  }
  packed.words = Array(std::move(words));
  return packed;
}

// With `more_sites`, each site of a sequence has a twin that is known alike but never varies.
BitSet pack_set(const std::vector<std::string>& rows, const SampleShape& shape, bool more_sites) {
  BitSet set;
  if (shape.metric != Metric::snp) {
    set.bits = pack(rows, shape.width, [](const std::string& row, std::int64_t bit) { return row[bit] == '1'; });
    return set;
  }
  set.bits = pack(rows, 4 * shape.width,
                  [](const std::string& row, std::int64_t bit) { return row[bit / 4] == "ACGT"[bit % 4]; });
  set.known = pack(rows, shape.width, [](const std::string& row, std::int64_t site) { return row[site] != 'N'; });
  set.sites = shape.width;
  if (more_sites) set.known_elsewhere = set.known;
  return set;
}

// The double nearest to the root of a fraction. Close to the middle of two, that middle's square decides.
double nearest_root(long double above, long double below) {
  const long double root = std::sqrt(above / below);
  const auto rounded = static_cast<double>(root);
  const double other = std::nextafter(rounded, root > rounded ? 2.0 : -1.0);
  const long double middle = (static_cast<long double>(rounded) + other) / 2;
  if (std::abs(root - middle) > 1e-18L * root || above == 0) return rounded;
  const long double square = middle * middle;
  const long double excess = std::fma(square, below, -above) + std::fma(middle, middle, -square) * below;
  return excess > 0 ? std::min(rounded, other) : std::max(rounded, other);
}

}  // namespace

Sample::Sample(const SampleShape& shape) : shape_(shape), input_(make_letters(shape)) {
  queries_.assign(input_.begin() + shape.rows, input_.end());
  input_.resize(shape.rows);
  const std::vector<std::string>& left = shape.queries > 0 ? queries_ : input_;
  if (shape.skips) choose_skips();
  if (shape.metric == Metric::snp) {
    for (const std::string& a : left) {
      for (const std::string& b : input_) {
        int sites = 0;
        int differences = 0;
        for (int site = 0; site < shape.width; ++site) {
          const int compared = static_cast<int>(a[site] != 'N') & static_cast<int>(b[site] != 'N');
          sites += compared;
          differences += compared & static_cast<int>(a[site] != b[site]);
        }
        ratios_.push_back({differences, 1});
        sites_.push_back(sites);
      }
    }
    return;
  }
  const BitRows rows = pack_set(left, shape, false).bits;
  const BitRows columns = pack_set(input_, shape, false).bits;
  const std::int64_t words = rows.words_per_row();
  const auto a = rows.words.as<const std::uint64_t>();
  const auto b = columns.words.as<const std::uint64_t>();
  for (std::int64_t i = 0; i < rows.rows; ++i) {
    for (std::int64_t j = 0; j < columns.rows; ++j) {
      int both = 0;
      int only_i = 0;
      int only_j = 0;
      for (std::int64_t word = 0; word < words; ++word) {
        both += std::popcount(a[i * words + word] & b[j * words + word]);
        only_i += std::popcount(a[i * words + word] & ~b[j * words + word]);
        only_j += std::popcount(~a[i * words + word] & b[j * words + word]);
      }
      ratios_.push_back(ratio_of(both, only_i, only_j));
    }
  }
}

Ratio Sample::ratio_of(int both, int only_i, int only_j) const {
  const int differ = only_i + only_j;
  if (!is_similarity()) return {differ, 1};
  if (both == 0) return {1, 1};
  if (shape_.metric == Metric::tanimoto) return {differ, differ + both};
  if (shape_.metric == Metric::dice) return {differ, differ + 2 * both};
  const int product = (both + only_i) * (both + only_j);
  if (shape_.metric == Metric::cosine) return {product - both * both, product};
  const int weighed = shape_.alpha * only_i + shape_.beta * only_j;
  return {weighed, weighed + 10 * both};
}

// Rows that stand together are often near, and so are those that are skipped.
void Sample::choose_skips() {
  std::mt19937 random(shape_.rows);
  for (int row = 0; row < shape_.rows + shape_.queries; ++row)
    groups_.push_back(random() % 2 == 0 ? row / 7 : -(row % 3));
  for (int i = 0; i < rows(); ++i) {
    const std::int64_t group = groups_[shape_.queries > 0 ? shape_.rows + i : i];
    for (int j = 0; j < shape_.rows; ++j) skipped_.push_back(groups_[j] == group);
  }
  for (int n = 0; n < 5 * rows(); ++n) {
    const auto i = static_cast<std::int64_t>(random() % rows());
    const auto j = static_cast<std::int64_t>((i + random() % (n % 2 == 0 ? 9 : shape_.rows)) % shape_.rows);
    listed_.insert(listed_.end(), {i, j});
    skipped_[i * shape_.rows + j] = true;
    if (shape_.queries == 0) skipped_[j * shape_.rows + i] = true;
  }
}

std::string Sample::name() const {
  const std::vector<std::string> metrics{"hamming", "tanimoto", "snp", "dice", "cosine", "tversky"};
  const std::vector<std::string> kinds{"random", "sparse", "mixed",  "clumped", "drifting",
                                       "equal",  "sorted", "fading", "families"};
  return metrics[static_cast<int>(shape_.metric)] + ", " + kinds[static_cast<int>(shape_.data)] + ", width " +
         std::to_string(shape_.width) + ", " + std::to_string(shape_.rows) + " rows, " +
         std::to_string(shape_.queries) + " queries" + (shape_.skips ? ", skips" : "");
}

everypair::detail::Comparison Sample::comparison(const PlainLimit& limit) const {
  everypair::detail::Comparison comparison;
  comparison.metric = shape_.metric;
  auto input = pack_set(input_, shape_, limit.min_sites > 0);
  if (shape_.queries > 0) comparison.queries = pack_set(queries_, shape_, limit.min_sites > 0);
  if (limit.min_sites > 0) {
    input.always_known = kAlwaysKnown;
    comparison.min_sites = 2 * limit.min_sites + kAlwaysKnown;
  }
  comparison.input = input;
  if (shape_.metric == Metric::tversky) {
    comparison.alpha = std::to_string(shape_.alpha) + "e-1";
    comparison.beta = std::to_string(shape_.beta) + "e-1";
  }
  if (shape_.skips) {
    comparison.groups = Array(std::vector(groups_.begin(), groups_.begin() + shape_.rows));
    comparison.query_groups = Array(std::vector(groups_.begin() + shape_.rows, groups_.end()));
    comparison.skip = Array(listed_);
  }
  if (limit.most && is_similarity()) {
    comparison.min_similarity = std::to_string(limit.thousandths) + "e-3";
  } else if (limit.most) {
    comparison.max_distance = limit.most->numerator;
  }
  return comparison;
}

everypair::detail::BitPairs Sample::pairs_on_host(const everypair::detail::Comparison& rows) {
  everypair::detail::BitPairs pairs = describe_pairs(rows);
  pairs.input.bits.data = rows.input.bit_set().bits.words.data_if<std::uint64_t>();
  pairs.queries.bits.data = rows.rows().bit_set().bits.words.data_if<std::uint64_t>();
  return pairs;
}

PlainLimit Sample::limit_for(double share) const {
  std::mt19937 random(1);
  std::vector<Ratio> some;
  for (int n = 0; n < 4000; ++n) {
    const Pair pair{static_cast<int>(random() % rows()), static_cast<int>(random() % shape_.rows)};
    if (shape_.queries > 0 || pair.i != pair.j || shape_.rows == 1) some.push_back(ratio(pair));
  }
  std::sort(some.begin(), some.end());
  const Ratio most = some[static_cast<std::size_t>(share * static_cast<double>(some.size() - 1))];
  if (shape_.metric == Metric::hamming) return {most};
  if (shape_.metric == Metric::snp) return {most, share < 1 ? sites_[sites_.size() / 3] : 0};
  const double least = static_cast<double>(most.denominator - most.numerator) / most.denominator;
  const bool squared = shape_.metric == Metric::cosine;
  const auto thousandths = static_cast<int>(1000 * (squared ? std::sqrt(least) : least));
  return {squared ? Ratio{1000000 - thousandths * thousandths, 1000000} : Ratio{1000 - thousandths, 1000}, 0,
          thousandths};
}

double Sample::value(Pair pair) const {
  const Ratio exact = ratio(pair);
  if (!is_similarity()) return exact.numerator;
  if (shape_.metric == Metric::cosine) return nearest_root(exact.denominator - exact.numerator, exact.denominator);
  return static_cast<double>(exact.denominator - exact.numerator) / exact.denominator;
}

bool Sample::passes(Pair pair, const PlainLimit& limit) const {
  if (shape_.queries == 0 && pair.i == pair.j) return false;
  if (shape_.skips && skipped_[pair.i * shape_.rows + pair.j]) return false;
  if (limit.min_sites > 0 && sites_[pair.i * shape_.rows + pair.j] < limit.min_sites) return false;
  return !limit.most || !(*limit.most < ratio(pair));
}

std::vector<Sample::Pair> Sample::partners(int i, const PlainLimit& limit) const {
  std::vector<Pair> pairs;
  for (int j = 0; j < shape_.rows; ++j) {
    if (passes({i, j}, limit)) pairs.push_back({i, j});
  }
  return pairs;
}

std::vector<Sample::Pair> Sample::all_pairs(const PlainLimit& limit) const {
  std::vector<Pair> pairs;
  for (int i = 0; i < rows(); ++i) {
    for (int j = has_both_orders() ? 0 : i + 1; j < shape_.rows; ++j) {
      if (passes({i, j}, limit)) pairs.push_back({i, j});
    }
  }
  return pairs;
}

void Sample::keep_best(std::vector<Pair>& pairs, int k) const {
  const auto end = pairs.begin() + std::min<std::ptrdiff_t>(k, std::ssize(pairs));
  std::partial_sort(pairs.begin(), end, pairs.end(), [&](Pair a, Pair b) {
    return ratio(a) < ratio(b) || (!(ratio(b) < ratio(a)) && std::tie(a.i, a.j) < std::tie(b.i, b.j));
  });
  pairs.erase(end, pairs.end());
}

Columns Sample::listed(const std::vector<Pair>& pairs) const {
  Columns columns(3);
  for (const Pair pair : pairs) {
    columns[0].push_back(pair.i);
    columns[1].push_back(pair.j);
    columns[2].push_back(value(pair));
  }
  return columns;
}

Columns Sample::matrix(bool square, bool long_form) const {
  std::vector<Pair> pairs;
  for (int i = 0; i < rows(); ++i) {
    for (int j = square || has_both_orders() ? 0 : i + 1; j < shape_.rows; ++j) pairs.push_back({i, j});
  }
  if (long_form) return listed(pairs);
  Columns columns(1);
  for (const Pair pair : pairs) columns[0].push_back(value(pair));
  return columns;
}

Columns Sample::knn(int k, const PlainLimit& limit) const {
  Columns columns(2);
  for (int i = 0; i < rows(); ++i) {
    std::vector<Pair> pairs = partners(i, limit);
    keep_best(pairs, k);
    for (const Pair pair : pairs) {
      columns[0].push_back(pair.j);
      columns[1].push_back(value(pair));
    }
    columns[0].resize(std::size_t{1} * (i + 1) * k, -1);
    columns[1].resize(columns[0].size(), is_similarity() ? 0 : shape_.width);
  }
  return columns;
}

Columns Sample::within(const PlainLimit& limit) const { return listed(all_pairs(limit)); }

Columns Sample::counts(const PlainLimit& limit) const {
  Columns columns(1);
  for (int i = 0; i < rows(); ++i) columns[0].push_back(static_cast<double>(partners(i, limit).size()));
  return columns;
}

Columns Sample::closest(int k, const PlainLimit& limit) const {
  std::vector<Pair> pairs = all_pairs(limit);
  keep_best(pairs, k);
  return listed(pairs);
}

Columns Sample::histogram(int bins) const {
  if (!is_similarity()) bins = shape_.width + 1;
  Columns columns(2, std::vector<double>(bins));
  for (int bin = 0; bin < bins; ++bin) columns[0][bin] = is_similarity() ? static_cast<double>(bin) / bins : bin;
  const bool squared = shape_.metric == Metric::cosine;
  for (const Pair pair : all_pairs({})) {
    const Ratio exact = ratio(pair);
    std::int64_t scaled =
        std::int64_t{exact.denominator - exact.numerator} * bins * (squared ? bins : 1) / exact.denominator;
    if (squared) scaled = static_cast<std::int64_t>(std::sqrt(static_cast<double>(scaled)));
    ++columns[1][is_similarity() ? std::min<std::int64_t>(scaled, bins - 1) : exact.numerator];
  }
  return columns;
}

Columns Sample::components(const PlainLimit& limit) const {
  std::vector<double> names(rows(), -1);
  for (int first = 0; first < rows(); ++first) {
    if (names[first] >= 0) continue;
    names[first] = first;
    for (std::vector<int> open{first}; !open.empty();) {
      const int row = open.back();
      open.pop_back();
      for (const Pair pair : partners(row, limit)) {
        if (names[pair.j] < 0) open.push_back(pair.j);
        names[pair.j] = first;
      }
    }
  }
  return {names};
}

Columns Sample::butina(const PlainLimit& limit) const {
  std::vector<std::pair<std::size_t, int>> order;
  order.reserve(rows());
  for (int i = 0; i < rows(); ++i) order.emplace_back(partners(i, limit).size(), i);
  std::sort(order.rbegin(), order.rend());
  std::vector<double> names(rows(), -1);
  for (const auto& [count, centre] : order) {
    if (names[centre] >= 0) continue;
    names[centre] = centre;
    for (const Pair pair : partners(centre, limit)) {
      if (names[pair.j] < 0) names[pair.j] = centre;
    }
  }
  return {names};
}

}  // namespace bit_tests
