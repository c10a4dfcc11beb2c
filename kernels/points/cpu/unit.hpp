// A CPU's matrix unit multiplies a few rows of small integers by a few columns, exactly. It has
//   kName, Element   std::int16_t or std::int8_t
//   kRows, kColumns  of its tile; the columns are whole groups
//   kWordsAtOnce     rows are padded with zeros to a multiple of this
//   kColumnBias      128 where it takes the columns' bytes as unsigned, which are then stored with that added; else 0
//   multiply(rows, columns, words, sums, meanwhile)
//                    one that leaves the vector registers free calls `meanwhile()` for each kWordsAtOnce words
// A thread makes one before it multiplies. A row's words are consecutive. Columns come in groups, which hold each
// column's first word, then each one's second, and so on.
#pragma once
#include <cstdint>
#include <cstring>

namespace everypair::detail::points {

using Word = std::uint32_t;  // two or four elements, or a sum modulo 2^32
inline constexpr int kGroupColumns = 16;

// A unit of vector instructions. `Step::add(sums, columns, row)` adds to each lane of a row's vectors the products of
// its word's elements. Bound by those multiplications.
template <class Step>
struct VectorUnit : Step {
  using Vector = typename Step::Vector;
  static constexpr int kLanes = sizeof(Vector) / sizeof(Word);
  static constexpr int kColumns = Step::kVectors * kLanes;
  static constexpr int kWordsAtOnce = 1;

  template <class Meanwhile>
  void multiply(const Word* rows, const Word* columns, std::int64_t words, Word (&sums)[Step::kRows][kColumns],
                const Meanwhile& /*meanwhile*/) const {
    multiply(rows, columns, words, sums);
  }

 private:
  __attribute__((noinline)) void multiply(const Word* rows, const Word* columns, std::int64_t words,
                                          Word (&sums)[Step::kRows][kColumns]) const {
    Vector held[Step::kRows][Step::kVectors] = {};
    for (std::int64_t k = 0; k < words; ++k) {
      Vector of_columns[Step::kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < Step::kVectors; ++v) {
        const int column = v * kLanes;
        const Word* const from =
            columns + (column / kGroupColumns * words + k) * kGroupColumns + column % kGroupColumns;
        std::memcpy(&of_columns[v], from, sizeof(Vector));
      }
#pragma GCC unroll 8
      for (int row = 0; row < Step::kRows; ++row) {
        Step::add(held[row], of_columns, rows[row * words + k] + Vector{});
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < Step::kRows; ++row) {
#pragma GCC unroll 4
      for (int v = 0; v < Step::kVectors; ++v) std::memcpy(&sums[row][v * kLanes], &held[row][v], sizeof(Vector));
    }
  }
};

}  // namespace everypair::detail::points
