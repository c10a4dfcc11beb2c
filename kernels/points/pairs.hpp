// The pairs of one or two sets of points, and the arithmetic that defines their values (docs/accuracy.md). Every kernel
// gives these bytes: the terms are added in the order of the dimensions, and no product is fused with a sum.
#pragma once
#include <cstdint>

#include "everypair/core/array.hpp"
#include "everypair/kernels/points/distance.hpp"
#include "everypair/kernels/reducers/any_reducer.hpp"
#include "everypair/kernels/skips.hpp"

namespace everypair::detail::points {

// IEEE half precision.
struct Half {
  std::uint16_t bits;
};

EVERYPAIR_FUNCTION double widen(double value) { return value; }
EVERYPAIR_FUNCTION double widen(float value) { return value; }
EVERYPAIR_FUNCTION double widen(Half value) {
  const std::uint32_t size = value.bits & 0x7FFFU;
  const std::uint32_t exponent_shift = size < 0x7C00 ? 112U << 23 : 224U << 23;
  const std::uint32_t subnormal =
      __builtin_bit_cast(std::uint32_t, static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
  const std::uint32_t bits = size < 0x400 ? subnormal : (size << 13) + exponent_shift;
  return __builtin_bit_cast(float, bits | (value.bits & 0x8000U) << 16);
}

// The arrays lie on the device. Kernels meet the rows by their places, which are the rows' numbers unless they are
// scattered.
struct Side {
  std::int64_t rows = 0;
  Type type = Type::f64;
  const void* values = nullptr;

  // For the cosine alone: a power of two by which each row is multiplied, so that its squares neither overflow nor
  // underflow (null where they cannot), and then the sum of its squares.
  const double* scales = nullptr;
  const double* squares = nullptr;

  std::uint64_t stride = 1;  // shares no factor with `rows`

  EVERYPAIR_FUNCTION RowNumber row_at(std::int64_t place) const {
    return static_cast<RowNumber>(stride == 1 ? place : place * stride % static_cast<std::uint64_t>(rows));
  }
  EVERYPAIR_FUNCTION double scale(RowNumber row) const { return scales != nullptr ? scales[row] : 1; }
  EVERYPAIR_FUNCTION double square(RowNumber row) const { return squares != nullptr ? squares[row] : 0; }

  // Calls `action` with a pointer of the values' own type.
  template <class Action>
  EVERYPAIR_FUNCTION void with_values(const Action& action) const {
    if (type == Type::f32) return action(static_cast<const float*>(values));
    if (type == Type::f64) return action(static_cast<const double*>(values));
    action(static_cast<const Half*>(values));
  }

  EVERYPAIR_FUNCTION double element(std::int64_t number) const {
    double value = 0;
    with_values([&](const auto* typed) { value = widen(typed[number]); });
    return value;
  }
};

struct Pairs {
  Side queries;  // within one set, the input again
  Side input;
  std::int64_t dimensions = 0;
  Metric metric = Metric::euclidean;
  bool one_set = false;
  ScoreScale scale;
  Score max_score = 0;
  Skips skips;

  // Where set, the rows have not been checked, and a direct loop writes 1 here on meeting a value that is not finite.
  int* not_finite = nullptr;

  Space space{};  // open, unless the metric is a distance

  EVERYPAIR_FUNCTION Distance distance() const { return {metric, space}; }

  template <class Action>
  EVERYPAIR_FUNCTION void each_axis(const Action& action) const {
    for (int k = 0; k < dimensions; ++k) action(k);
  }

  template <class Action>
  EVERYPAIR_FUNCTION void with_rule(const Action& action) const {
    if (metric == Metric::euclidean) return action(SquaredDifferences{});
    if (metric == Metric::manhattan) return action(Differences{});
    if (metric == Metric::chebyshev) return action(LargestDifference{});
    action(Products{});
  }

  // In open space, from the sum of a pair's terms. `squares` is the product of its rows' `square`.
  template <class T>
  EVERYPAIR_FUNCTION T value_of(T sum, T squares) const {
    if (metric == Metric::euclidean) return math::sqrt(sum);
    if (metric != Metric::cosine) return sum;
    const T cosine = sum / math::sqrt(math::where(squares == T(0), T(1), squares));
    return math::max(math::min(cosine, T(1)), T(-1)) + T(0);
  }
  EVERYPAIR_FUNCTION double value_of(double sum, RowNumber i, RowNumber j) const {
    return value_of(sum, queries.square(i) * input.square(j));
  }

  // The plain loop.
  EVERYPAIR_FUNCTION double value(RowNumber i, RowNumber j) const {
    if (!space.is_open()) {
      return distance().value_of(distance().sum<double>(
          *this, [&](int k) { return queries.element(i * dimensions + k); },
          [&](int k) { return input.element(j * dimensions + k); }));
    }
    double sum = 0;
    with_rule([&](auto rule) {
      for (std::int64_t k = 0; k < dimensions; ++k) {
        sum = rule.add(sum, rule.term(queries.element(i * dimensions + k) * queries.scale(i),
                                      input.element(j * dimensions + k) * input.scale(j)));
      }
    });
    return value_of(sum, i, j);
  }

  EVERYPAIR_FUNCTION bool is_skipped(RowNumber i, RowNumber j) const { return skips.any && skips.contains(i, j); }

  EVERYPAIR_FUNCTION void watch(double value) const {
    if (not_finite != nullptr && value - value != 0) fresh_store(not_finite, 1);
  }

  EVERYPAIR_FUNCTION void offer(const AnyReducer& reducer, RowNumber i, RowNumber j, double value,
                                bool for_both_rows) const {
    const Score score = scale.score(value);
    if (score <= max_score && !is_skipped(i, j)) reducer.take({i, j, for_both_rows, value, score});
  }
};

}  // namespace everypair::detail::points
