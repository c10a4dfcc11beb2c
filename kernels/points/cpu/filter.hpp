// The filter on a CPU, for any matrix unit. A thread takes a block; a panel of its columns stays in the first-level
// cache while the rows pass.
#pragma once
#include <algorithm>
#include <bit>

#include "everypair/kernels/points/cpu/integer_rows.hpp"

namespace everypair::detail::points {

inline int within_block(std::int64_t place) {
  return static_cast<int>(static_cast<std::uint64_t>(place) % kBlockColumns);
}

// Tests the products of one tile, a few rows at a time. Each column keeps a bit for each row, so nothing branches.
template <class Unit, bool kForBothRows>
class TileTest {
 public:
  using Rows = IntegerRows<Unit>;
  using Sums = Word[Unit::kRows][Unit::kColumns];

  EVERYPAIR_FUNCTION TileTest(const FilterPass& pass, const Rows& rows, const Rows& columns, std::int64_t top,
                              int height, std::int64_t left, const Sums& sums)
      : sums_(sums),
        height_(height),
        offsets_(rows.offsets + within_block(top)),
        row_steps_(rows.steps + within_block(top)),
        row_low_(pass.rows.low + top),
        row_reach_(pass.rows.reach + top),
        column_steps_(columns.steps + within_block(left)) {
    EVERYPAIR_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      steps_[v] = Floats::load(column_steps_ + v * Floats::kCount);
      low_[v] = Floats::load(pass.columns.low + left + v * Floats::kCount);
      reach_[v] = kForBothRows ? Floats::load(pass.columns.reach + left + v * Floats::kCount) : Floats(0);
      passed_[v] = Words{};
    }
  }

  EVERYPAIR_FUNCTION void test_rows(int count) {
    for (const int end = std::min(row_ + count, height_); row_ < end; ++row_, bit_ += bit_) {
      EVERYPAIR_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        Words words;
        std::memcpy(&words, &sums_[row_][v * Floats::kCount], sizeof words);
        if constexpr (Unit::kColumnBias != 0) words -= offsets_[row_];
        const Floats product =
            Floats(__builtin_convertvector(Integers(words), typename Floats::Vector)) * steps_[v] * row_steps_[row_];
        Floats least = low_[v] + row_reach_[row_];
        if constexpr (kForBothRows) least = math::min(least, reach_[v] + row_low_[row_]);
        passed_[v] = product.vector >= least.vector ? passed_[v] | bit_ : passed_[v];
      }
    }
  }

  // Tests the rows that are left, and calls `action(row, column, product)` for each pair that passed.
  template <class Action>
  EVERYPAIR_FUNCTION void each_survivor(const Action& action) {
    test_rows(height_);
    Word rows_of[Unit::kColumns];
    unsigned columns = 0;
    EVERYPAIR_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      const Words passed = passed_[v];
      std::memcpy(rows_of + v * Floats::kCount, &passed, sizeof passed);
      columns |= typename Floats::Mask(passed != 0).to_bits() << v * Floats::kCount;
    }
    while (columns != 0) {
      const int column = std::countr_zero(columns);
      const int row = std::countr_zero(rows_of[column]);
      rows_of[column] &= rows_of[column] - 1;
      columns &= columns - (rows_of[column] == 0 ? 1 : 0);
      const auto sum = static_cast<std::int32_t>(sums_[row][column] - offsets_[row]);
      action(row, column, static_cast<float>(sum) * column_steps_[column] * row_steps_[row]);
    }
  }

 private:
  using Floats = Lanes<float>;
  using Words = typename Floats::Words;
  using Integers = typename Floats::Mask::Vector;
  static constexpr int kVectors = Unit::kColumns / Floats::kCount;
  static_assert(Unit::kRows <= 32 && Unit::kColumns <= 32);

  const Sums& sums_;
  int height_;
  const Word* offsets_;
  const float* row_steps_;
  const float* row_low_;
  const float* row_reach_;
  const float* column_steps_;
  Floats steps_[kVectors];
  Floats low_[kVectors];
  Floats reach_[kVectors];
  Words passed_[kVectors];
  int row_ = 0;
  Words bit_ = Words{} + 1;
};

template <class Unit>
class FilterWorker {
 public:
  FilterWorker(const FilterPass& pass, std::int64_t segment)
      : pass_(pass), segment_(segment), entries_(pass.survivors.entries + segment * pass.survivors.capacity) {}

  void run(std::int64_t number) {
    const Patch block = pass_.blocks[number];
    if (is_empty(block)) return;
    const auto pairs = static_cast<double>(block.end_row - block.first_row) * kBlockColumns;
    const std::int64_t most = count_ + static_cast<std::int64_t>(pass_.most_share * pairs);
    const std::int64_t count = pass_.for_both_rows ? sweep<true>(block, most) : sweep<false>(block, most);
    if (count <= most) {
      count_ = count;
    } else {
      pass_.dense_strips[Kokkos::atomic_fetch_add(&pass_.totals->dense_strips, std::uint32_t{1})] = number;
    }
  }

  void finish() const { pass_.survivors.counts[segment_] = static_cast<std::uint32_t>(lesser(count_, UINT32_MAX)); }

 private:
  using Rows = IntegerRows<Unit>;

  // Returns the segment's new count, and gives up once that passes `most`. Each tile is tested while the next is
  // multiplied.
  template <bool kForBothRows>
  std::int64_t sweep(const Patch block, std::int64_t most) {
    const Rows rows = Rows::of_block(pass_.rows.packed, pass_.dimensions, block.first_row);
    const Rows columns = Rows::of_block(pass_.columns.packed, pass_.dimensions, block.first_column);
    const auto rows_a_step = static_cast<int>(ceil_div(Unit::kRows * Unit::kWordsAtOnce, rows.words));
    std::int64_t count = count_;
    std::int64_t left = block.first_column / Unit::kColumns * Unit::kColumns;
    std::int64_t top = block.first_row;
    int height = 0;
    std::int64_t next_left = greater(left, block.first_column_of(top) / Unit::kColumns * Unit::kColumns);
    std::int64_t next_top = top;
    for (int turn = 0;; turn ^= 1) {
      TileTest<Unit, kForBothRows> test(pass_, rows, columns, top, height, left, sums_[turn]);
      const bool has_next = next_left < block.end_column && count <= most;
      if (has_next) {
        // The last tile may reach into the next rows' memory, which the padding allows for.
        unit_.multiply(rows.row(within_block(next_top)), columns.column(within_block(next_left)), rows.words,
                       sums_[turn ^ 1], [&]() EVERYPAIR_INLINED { test.test_rows(rows_a_step); });
      }
      test.each_survivor([&](int down, int across, float product) EVERYPAIR_INLINED {
        const std::int64_t row = top + down;
        const std::int64_t column = left + across;
        if (column < block.first_column_of(row) || column >= block.end_column) return;
        if (count < pass_.survivors.capacity) {
          entries_[count] = {static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column), product, pass_.use};
        }
        ++count;
      });
      if (!has_next) return count;
      top = next_top;
      left = next_left;
      height = static_cast<int>(lesser(Unit::kRows, block.end_row - top));
      next_top += Unit::kRows;
      if (next_top >= block.end_row || block.first_column_of(next_top) >= left + Unit::kColumns) {
        next_top = block.first_row;
        next_left += Unit::kColumns;
      }
    }
  }

  const FilterPass pass_;
  std::int64_t segment_;
  Survivor* entries_;
  std::int64_t count_ = 0;
  Unit unit_{};
  alignas(64) Word sums_[2][Unit::kRows][Unit::kColumns];
};

template <class Unit>
void filter_on_cpu(const Device& device, const FilterPass& pass) {
  std::atomic<std::int64_t> segments = 0;
  on_threads(device, "points::filter", pass.blocks.count(), [&](const auto& next) {
    FilterWorker<Unit> worker(pass, segments++);
    for (std::int64_t n = next(); n < pass.blocks.count(); n = next()) worker.run(n);
    worker.finish();
  });
  pass.totals->longest = *std::max_element(pass.survivors.counts, pass.survivors.counts + segments);
}

template <class Unit>
const Loops& loops_with(const Loops* finer = nullptr) {
  static const FilterLoops filter{.name = Unit::kName,
                                  .strip_rows = kBlockRows,
                                  .packs_sides_alike = false,
                                  .scratch_bytes = 0,
                                  .rounding = IntegerRows<Unit>::rounding,
                                  .row_bytes = IntegerRows<Unit>::row_bytes,
                                  .segments = [](const Device& device) { return device.concurrency(); },
                                  .pack = IntegerRows<Unit>::pack,
                                  .filter = filter_on_cpu<Unit>,
                                  .refine = refine_on_cpu,
                                  .finer = finer != nullptr ? finer->filter : nullptr,
                                  .lists = &kListLoopsOnCpu};
  static const Loops loops{"vectors", direct_on_cpu, &filter, traverse_on_cpu};
  return loops;
}

}  // namespace everypair::detail::points
