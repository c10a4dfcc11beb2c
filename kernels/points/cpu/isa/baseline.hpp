// Products of 16-bit integers on any processor.
#pragma once
#include "everypair/kernels/points/cpu/unit.hpp"

namespace everypair::detail::points {

struct PlainStep {
  static constexpr const char* kName = "vectors, 16-bit filter";
  using Element = std::int16_t;
  using Vector = Word __attribute__((vector_size(16)));
  static constexpr int kRows = 2;
  static constexpr int kVectors = 4;
  static constexpr Word kColumnBias = 0;

  static void add(Vector (&sums)[kVectors], const Vector (&columns)[kVectors], Vector row) {
    using Signed = std::int32_t __attribute__((vector_size(16)));
    const auto upper = [](Vector words) { return Vector(Signed(words) >> 16); };
    for (int v = 0; v < kVectors; ++v)
      sums[v] += upper(columns[v]) * upper(row) + upper(columns[v] << 16) * upper(row << 16);
  }
};

}  // namespace everypair::detail::points
