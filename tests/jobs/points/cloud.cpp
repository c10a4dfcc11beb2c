// Draws the points, and works out each search by sorting all their pairs.
#include "cloud.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <sstream>

namespace point_tests {
namespace {

constexpr int kGroups = 7;

double as_stored(double number, Type type) {
  if (type != Type::u16) return type == Type::f32 ? static_cast<float>(number) : number;
  const int last_bit = std::max(number == 0 ? 0 : std::ilogb(number), -14) - 10;
  return std::clamp(std::ldexp(std::nearbyint(std::ldexp(number, -last_bit)), last_bit), -65504.0, 65504.0);
}

std::uint16_t half_bits(double number) {
  const int exponent = std::max(number == 0 ? -14 : std::ilogb(number), -14);
  const auto size = (exponent + 14) * 1024 + static_cast<int>(std::ldexp(std::abs(number), 10 - exponent));
  return static_cast<std::uint16_t>(size + (std::signbit(number) ? 0x8000 : 0));
}

PointSet stored(std::span<const double> numbers, int dimensions, Type type) {
  PointSet set{std::ssize(numbers) / dimensions, dimensions, Array(type, std::ssize(numbers))};
  if (type == Type::f64) std::ranges::copy(numbers, set.values.as<double>().begin());
  if (type == Type::f32) std::ranges::copy(numbers, set.values.as<float>().begin());
  if (type == Type::u16) std::ranges::transform(numbers, set.values.as<std::uint16_t>().begin(), half_bits);
  return set;
}

double plain_cosine(std::span<const double> x, std::span<const double> y) {
  const auto exponent_of = [](std::span<const double> row) {
    int exponent = 0;
    std::frexp(std::ranges::max(row, {}, [](double number) { return std::abs(number); }), &exponent);
    return exponent;
  };
  const double x_scale = std::ldexp(1.0, -exponent_of(x));
  const double y_scale = std::ldexp(1.0, -exponent_of(y));
  double xy = 0, xx = 0, yy = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    const double a = x[k] * x_scale, b = y[k] * y_scale;
    xy += a * b;
    xx += a * a;
    yy += b * b;
  }
  return xx == 0 || yy == 0 ? 0 : std::clamp(xy / std::sqrt(xx * yy), -1.0, 1.0);
}

void append_pair(Columns& columns, int i, int j, double value) {
  columns[0].push_back(i);
  columns[1].push_back(j);
  columns[2].push_back(value);
}

}  // namespace

Cloud::Cloud(const CloudShape& shape) : shape_(shape) {
  const int width = shape.dimensions;
  std::mt19937_64 random(shape.rows * 31 + width);
  auto next = [&, draw = std::normal_distribution<double>()]() mutable { return draw(random); };
  const int parents = shape.rows / 60 + 1;
  std::vector<double> centres(static_cast<std::size_t>(parents) * width);
  std::ranges::generate(centres, std::ref(next));
  const double reach = shape.type == Type::f64 ? 60 : shape.type == Type::f32 ? 12 : 2;  // powers of ten
  const double offset = shape.type == Type::f64 ? 1e9 : shape.type == Type::f32 ? 1e5 : 100;
  for (int row = 0; row < shape.rows + shape.queries; ++row) {
    const double* const centre = &centres[random() % parents * width];
    const double size = std::pow(10, reach * static_cast<double>(random() % 41) / 20 - reach);
    const double along = row < shape.rows ? row : static_cast<double>(random() % shape.rows);
    for (int k = 0; k < width; ++k) {
      double number = next();
      switch (shape.spread) {
        case Spread::random: break;
        case Spread::clumped: number = centre[k] + number * (row % 2 == 0 ? 1e-4 : 0.1); break;
        case Spread::duplicated: number = row % 5 == 0 ? number : centre[k]; break;
        case Spread::equal: number = centres[k]; break;
        case Spread::lattice: number = std::round(number); break;
        case Spread::shifted: number += offset; break;
        case Spread::uneven: number *= row % 50 == 7 ? 0 : size * std::pow(10, -(k % 4)); break;
        case Spread::outliers: number *= row % 97 == 3 ? std::pow(10, 2 * reach) : 1; break;
        case Spread::sorted: number = std::sin(along / shape.rows * centres[k]) + number * 1e-3; break;
        case Spread::tiny: number *= shape.type != Type::f64 ? 1e-42 : row == 0 ? 1e-150 : 1e-161; break;
        case Spread::huge: number *= shape.type != Type::f64 ? 1e37 : 1e151; break;
      }
      numbers_.push_back(as_stored(number, shape.type));
    }
  }
}

std::string Cloud::name() const {
  std::ostringstream text;
  text << metric_name(shape_.metric) << ", spread " << static_cast<int>(shape_.spread) << ", " << size_of(shape_.type)
       << " bytes, " << shape_.dimensions << " dimensions, " << shape_.rows << " rows, " << shape_.queries
       << " queries";
  return text.str();
}

// Queries of an odd number are stored as doubles, whatever the input's type.
Comparison Cloud::comparison(std::optional<double> limit) const {
  const std::size_t of_input = static_cast<std::size_t>(shape_.rows) * shape_.dimensions;
  const std::span<const double> all(numbers_);
  Comparison comparison{.input = stored(all.first(of_input), shape_.dimensions, shape_.type), .metric = shape_.metric};
  if (shape_.queries > 0) {
    comparison.queries =
        stored(all.subspan(of_input), shape_.dimensions, shape_.queries % 2 == 1 ? Type::f64 : shape_.type);
  }
  if (limit && is_similarity(shape_.metric)) {
    std::ostringstream text;
    text.precision(17);
    text << *limit;
    comparison.min_similarity = text.str();
  } else {
    comparison.max_distance = limit;
  }
  if (!shape_.skips) return comparison;
  const auto groups = [](int rows) {
    std::vector<std::int64_t> labels(rows);
    for (int row = 0; row < rows; ++row) labels[row] = row % kGroups;
    return Array(std::move(labels));
  };
  comparison.groups = groups(shape_.rows);
  if (shape_.queries > 0) comparison.query_groups = groups(shape_.queries);
  std::vector<std::int64_t> listed;
  for (int i = 0; i < std::min(query_rows(), shape_.rows - 1); ++i) listed.insert(listed.end(), {i, i + 1});
  comparison.skip = Array(std::move(listed));
  return comparison;
}

bool Cloud::is_skipped(int i, int j) const { return shape_.skips && (i % kGroups == j % kGroups || j == i + 1); }

double Cloud::value(int i, int j) const {
  const std::size_t width = shape_.dimensions;
  const std::span<const double> x(&numbers_[(shape_.queries > 0 ? shape_.rows + i : i) * width], width);
  const std::span<const double> y(&numbers_[j * width], width);
  if (shape_.metric == Metric::cosine) return plain_cosine(x, y);
  double sum = 0;
  for (std::size_t k = 0; k < width; ++k) {
    if (shape_.metric == Metric::euclidean) sum += (x[k] - y[k]) * (x[k] - y[k]);
    if (shape_.metric == Metric::manhattan) sum += std::abs(x[k] - y[k]);
    if (shape_.metric == Metric::chebyshev) sum = std::max(sum, std::abs(x[k] - y[k]));
    if (shape_.metric == Metric::dot) sum += x[k] * y[k];
  }
  return shape_.metric == Metric::euclidean ? std::sqrt(sum) : sum;
}

const std::vector<Cloud::Pair>& Cloud::pairs() const {
  if (!pairs_.empty()) return pairs_;
  for (int i = 0; i < query_rows(); ++i) {
    for (int j = shape_.queries > 0 ? 0 : i + 1; j < shape_.rows; ++j) {
      if (!is_skipped(i, j)) pairs_.push_back({i, j, value(i, j)});
    }
  }
  return pairs_;
}

const std::vector<Cloud::Pair>& Cloud::best_first() const {
  if (!best_first_.empty()) return best_first_;
  best_first_ = pairs();
  std::stable_sort(best_first_.begin(), best_first_.end(),
                   [&](const Pair& a, const Pair& b) { return is_better(a.value, b.value); });
  return best_first_;
}

double Cloud::quantile(double share) const {
  return pairs().empty()
             ? 0
             : best_first()[static_cast<std::size_t>(share * static_cast<double>(pairs().size() - 1))].value;
}

// Among equal values, the order by (i, j) brings each row its partners by their numbers.
Columns Cloud::knn(int k, std::optional<double> limit, bool self) const {
  const double none = is_similarity(shape_.metric) ? -HUGE_VAL : HUGE_VAL;
  const std::size_t places = static_cast<std::size_t>(query_rows()) * k;
  Columns columns{std::vector<double>(places, -1), std::vector<double>(places, none)};
  std::vector<int> filled(query_rows());
  const auto add = [&](int row, int other, double its_value) {
    if (filled[row] == k) return;
    columns[0][row * k + filled[row]] = other;
    columns[1][row * k + filled[row]++] = its_value;
  };
  for (int row = 0; self && row < shape_.rows; ++row) add(row, row, value(row, row));
  for (const Pair& pair : best_first()) {
    if (limit && is_better(*limit, pair.value)) break;
    add(pair.i, pair.j, pair.value);
    if (shape_.queries == 0) add(pair.j, pair.i, pair.value);
  }
  return columns;
}

Columns Cloud::within(double limit) const {
  Columns columns(3);
  for (const Pair& pair : pairs()) {
    if (!is_better(limit, pair.value)) append_pair(columns, pair.i, pair.j, pair.value);
  }
  return columns;
}

Columns Cloud::counts(double limit) const {
  const Columns passing = within(limit);
  Columns columns{std::vector<double>(query_rows())};
  for (int side = 0; side < (shape_.queries > 0 ? 1 : 2); ++side) {
    for (const double row : passing[side]) ++columns[0][static_cast<int>(row)];
  }
  return columns;
}

Columns Cloud::components(double limit) const {
  const Columns edges = within(limit);
  std::vector<double> first(shape_.rows);
  std::iota(first.begin(), first.end(), 0);
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t n = 0; n < edges[0].size(); ++n) {
      double& a = first[static_cast<int>(edges[0][n])];
      double& b = first[static_cast<int>(edges[1][n])];
      changed = changed || a != b;
      a = b = std::min(a, b);
    }
  }
  return {first};
}

Columns Cloud::closest(int k) const {
  Columns columns(3);
  for (const Pair& pair : std::span(best_first()).first(std::min<std::size_t>(k, pairs().size()))) {
    append_pair(columns, pair.i, pair.j, pair.value);
  }
  return columns;
}

Columns Cloud::histogram(const std::vector<double>& edges) const {
  Columns columns{{edges.begin(), edges.end() - 1}, std::vector<double>(edges.size() - 1)};
  for (const Pair& pair : pairs()) {
    if (pair.value < edges.front() || pair.value > edges.back()) continue;
    ++columns[1][std::upper_bound(edges.begin(), edges.end() - 1, pair.value) - edges.begin() - 1];
  }
  return columns;
}

Columns Cloud::matrix() const {
  Columns columns(1);
  for (const Pair& pair : pairs()) columns[0].push_back(pair.value);
  return columns;
}

}  // namespace point_tests
