// The passes over single rows: checking, measuring and gathering them.
#include "everypair/jobs/points/rows.hpp"

#include <bit>
#include <cfloat>
#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/points/source.hpp"
#include "everypair/kernels/points/tiles.hpp"

namespace everypair::detail {
namespace {

// The bits of a number's size ascend with it, and those of NaN are above all.
EVERYPAIR_FUNCTION std::int64_t size_bits(double value) { return __builtin_bit_cast(std::int64_t, value) & INT64_MAX; }

// A CPU's thread takes consecutive elements, and a GPU's takes them far apart.
struct LargestElement {
  static constexpr std::int64_t kRun = kOnHost ? 4096 : 16;

  points::Side side;
  std::int64_t count;

  EVERYPAIR_FUNCTION std::int64_t runs() const { return ceil_div(count, kRun); }

  KOKKOS_FUNCTION void operator()(std::int64_t run, std::int64_t& largest) const {
    const std::int64_t step = kOnHost ? 1 : runs();
    std::int64_t most = largest;
    side.with_values([&](const auto* values) {
      for (std::int64_t n = 0; n < kRun; ++n) {
        const std::int64_t place = (kOnHost ? run * kRun : run) + n * step;
        most = greater(most, size_bits(points::widen(values[lesser(place, count - 1)])));
      }
    });
    largest = most;
  }
};

struct FirstTooLarge {
  points::Side side;
  std::int64_t most_bits;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& first) const {
    if (n < first && size_bits(side.element(n)) > most_bits) first = n;
  }
};

struct MeasureRow {
  points::Side side;
  std::int64_t dimensions;
  double* scales;
  double* squares;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    side.with_values([&](const auto* values) {
      const auto* const own = values + row * dimensions;
      double scale = 1;
      if (scales != nullptr) {
        std::int64_t largest = size_bits(DBL_MIN);
        for (std::int64_t k = 0; k < dimensions; ++k) largest = greater(largest, size_bits(points::widen(own[k])));
        scales[row] = scale = __builtin_bit_cast(double, greater(2046 - (largest >> 52), 1) << 52);
      }
      double sum = 0;
      for (std::int64_t k = 0; k < dimensions; ++k) {
        sum += points::widen(own[k]) * scale * (points::widen(own[k]) * scale);
      }
      squares[row] = sum;
    });
  }
};

// Every type is a whole number of these words.
struct GatherPoints {
  const std::uint16_t* from;
  std::int64_t words;
  const RowNumber* rows;
  std::uint16_t* to;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    if constexpr (kOnHost) {
      std::memcpy(to + n * words, from + rows[n] * words, words * sizeof *to);
    } else {
      to[n] = from[rows[n / words] * words + n % words];
    }
  }
};

}  // namespace

PointRows::PointRows(const Device& device, PointSet set) : set_(std::move(set)) {
  set_.values = device.upload("points::rows", set_.values);
}

points::Side PointRows::side() const {
  points::Side side = side_of(placed_ ? *placed_ : set_);
  side.scales = scales_.data();
  side.squares = squares_.data();
  return side;
}

double PointRows::check(const Device& device, Metric metric, const char* name) const {
  const LargestElement pass{side_of(set_), set_.values.size()};
  const std::int64_t largest =
      device.reduce<Kokkos::Max<std::int64_t, Kokkos::HostSpace>>("points::check", pass.runs(), pass);
  const bool adds_squares = metric == Metric::euclidean || metric == Metric::dot;
  const double most = std::sqrt(DBL_MAX) / (adds_squares ? 2.001 * std::sqrt(static_cast<double>(set_.dimensions)) : 1);
  if (largest <= size_bits(most)) return std::bit_cast<double>(largest);
  const std::int64_t first = device.reduce<Kokkos::Min<std::int64_t, Kokkos::HostSpace>>(
      "points::find_too_large", set_.values.size(), FirstTooLarge{side_of(set_), size_bits(most)});
  const Array element = device.download(set_.values.slice(first, 1));
  const double value = side_of({1, 1, element}).element(0);
  const std::int64_t row = first / set_.dimensions;
  if (!std::isfinite(value)) refuse("row {} of the {} holds {}, but points must be finite", row, name, value);
  refuse(
      "row {} of the {} holds {}, which is too large: past {:.3g}, squares can overflow a double; scale the points "
      "down",
      row, name, value, most);
}

void check_largest(double largest) {
  if (largest == 0 || largest * largest >= DBL_MIN) return;
  refuse("the points are too small: the largest value is {:.3g}, whose square underflows a double; scale them up",
         largest);
}

void PointRows::measure(const Device& device) {
  if (set_.values.type() == Type::f64) scales_ = device.allocate<double>("points::scales", set_.rows);
  squares_ = device.allocate<double>("points::squares", set_.rows);
  device.for_each("points::measure", set_.rows, MeasureRow{side(), set_.dimensions, scales_.data(), squares_.data()});
}

PointSet gather_points(const Device& device, const PointSet& all, const Array& numbers) {
  const Array from = device.upload("points::rows", all.values);
  PointSet some{numbers.size(), all.dimensions,
                device.allocate("points::gathered_rows", from.type(), numbers.size() * all.dimensions)};
  const std::int64_t words = all.bytes() / all.rows / 2;
  device.for_each("points::gather", kOnHost ? some.rows : some.rows * words,
                  GatherPoints{static_cast<const std::uint16_t*>(from.data()), words, numbers.data_if<RowNumber>(),
                               static_cast<std::uint16_t*>(some.values.data())});
  device.fence();
  return some;
}

}  // namespace everypair::detail
