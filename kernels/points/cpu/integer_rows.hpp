// Rows rounded to small integers, each with a step of its own, and laid out for a matrix unit (see unit.hpp).
#pragma once
#include <cmath>
#include <cstring>
#include <vector>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"
#include "everypair/kernels/points/cpu/unit.hpp"

namespace everypair::detail::points {

template <class Unit>
struct IntegerRows {
  using Element = typename Unit::Element;
  static constexpr int kInWord = sizeof(Word) / sizeof(Element);

  std::int64_t words;  // of a row
  float* steps;
  Word* offsets;  // what the columns' bias adds to each product of this row
  Word* elements;

  static std::int64_t words_of(std::int64_t dimensions) {
    return ceil_div(dimensions, kInWord * Unit::kWordsAtOnce) * Unit::kWordsAtOnce;
  }
  static std::int64_t row_bytes(std::int64_t dimensions) { return (words_of(dimensions) + 2) * sizeof(Word); }

  // The integers' product is exact. It is then rounded to a float and multiplied by the two steps.
  static Rounding rounding(std::int64_t dimensions) {
    return {kInWord == 4 ? 0.0075 : std::sqrt(static_cast<double>(dimensions) / 12) / INT16_MAX, 0x1p-22};
  }

  // Each block's steps and offsets come before its elements.
  static IntegerRows of_block(const void* packed, std::int64_t dimensions, std::int64_t place) {
    auto* const start = static_cast<std::byte*>(const_cast<void*>(packed)) +
                        place / kBlockColumns * kBlockColumns * row_bytes(dimensions);
    auto* const words = reinterpret_cast<Word*>(start);
    return {words_of(dimensions), reinterpret_cast<float*>(start), words + kBlockColumns, words + 2 * kBlockColumns};
  }

  Word* row(int n) const { return elements + n * words; }
  Word* column(int n) const { return elements + n / kGroupColumns * kGroupColumns * words + n % kGroupColumns; }

  static void pack(const Device& device, const PackPass& pass) {
    constexpr std::int64_t kRun = 64;
    const std::int64_t runs = padded_rows(pass.side.rows) / kRun;
    const std::int64_t length = ceil_div(words_of(pass.bounds.dimensions) * kInWord, kSums) * kSums;
    on_threads(device, "points::pack", runs, [&](const auto& next) {
      std::vector<double> z(length);
      std::vector<Element> rounded(length);
      for (std::int64_t run = next(); run < runs; run = next()) {
        for (std::int64_t place = run * kRun; place < (run + 1) * kRun; ++place) {
          const float step = round_row(pass, place, z, rounded);
          of_block(pass.packed, pass.bounds.dimensions, place)
              .store(static_cast<int>(place % kBlockColumns), step, rounded, pass.as_columns);
        }
      }
    });
  }

 private:
  using Doubles = Lanes<double>;
  static constexpr int kSums = Doubles::kCount;

  // Returns the step, or 0 where the row counts as zeros. With 16 bits the step goes by the row's length, so that no
  // product can pass 2^31; with 8, none can anyway.
  static float round_row(const PackPass& pass, std::int64_t place, std::vector<double>& z,
                         std::vector<Element>& rounded) {
    if (place >= pass.side.rows) return pass.bounds.set_padding(place), 0;
    const RowNumber row = pass.side.row_at(place);
    const std::int64_t dimensions = pass.bounds.dimensions;
    const RowFactors factors(pass.side, row);
    const Frame frame = pass.frame;
    double* const __restrict to = z.data();
    pass.side.with_values([&](const auto* values) {
      for (std::int64_t k = 0; k < dimensions; ++k) {
        to[k] = (factors(widen(values[row * dimensions + k])) - frame.centre[k]) * frame.scale;
      }
    });
    Doubles partial = 0;
    Doubles largest = 0;
    for (std::size_t k = 0; k < z.size(); k += kSums) {
      partial = partial + Doubles::load(to + k) * Doubles::load(to + k);
      largest = math::max(largest, math::abs(Doubles::load(to + k)));
    }
    const double squares = partial.sum();
    if (!(squares < 0x1p100)) return pass.bounds.set_unbounded(place), 0;
    if (squares < 0x1p-60) return pass.bounds.set(place, factors, squares, squares), 0;

    const float step = float_above(kInWord == 4 ? largest.max() / INT8_MAX : std::sqrt(squares) / INT16_MAX);
    const double inverse = 1.0 / step;
    partial = 0;
    for (std::size_t k = 0; k < z.size(); k += kSums) {
      constexpr double kRounds = 0x1.8p52;
      const Doubles steps = Doubles::load(to + k) * inverse + kRounds - kRounds;
      const Doubles residual = Doubles::load(to + k) - steps * step;
      partial = partial + residual * residual;
      steps.store(to + k);
    }
    for (std::size_t k = 0; k < z.size(); ++k) rounded[k] = static_cast<Element>(static_cast<int>(to[k]));
    pass.bounds.set(place, factors, squares, partial.sum());
    return step;
  }

  // With a step of 0 the elements do not matter.
  void store(int n, float step, const std::vector<Element>& rounded, bool as_column) const {
    int sum = 0;
    for (const Element element : rounded) sum += element;
    steps[n] = step;
    offsets[n] = static_cast<Word>(sum) * Unit::kColumnBias;
    if (!as_column) return void(std::memcpy(row(n), rounded.data(), words * sizeof(Word)));
    for (std::int64_t k = 0; k < words; ++k) {
      Word word = 0;
      std::memcpy(&word, &rounded[k * kInWord], sizeof word);
      column(n)[k * kGroupColumns] = word ^ Unit::kColumnBias * 0x01010101U;
    }
  }
};

}  // namespace everypair::detail::points
