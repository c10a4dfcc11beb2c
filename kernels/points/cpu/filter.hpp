// The filter on a CPU, for any matrix unit. A thread takes a block; a panel of its columns stays in the first-level
// cache while the rows pass.
#pragma once
#include <algorithm>
#include <bit>

#include "everypair/kernels/points/cpu/integer_rows.hpp"

namespace everypair::detail::points {

template <class Unit>
class FilterWorker {
 public:
  FilterWorker(const FilterPass& pass, std::int64_t segment)
      : pass_(pass), segment_(segment), entries_(pass.survivors.entries + segment * pass.survivors.capacity) {}

  void run(std::int64_t number) {
    const Patch block = pass_.blocks[number];
    if (is_empty(block)) return;
    const std::int64_t before = count_;
    const auto most = static_cast<std::int64_t>(pass_.most_share *
                                                static_cast<double>(block.end_row - block.first_row) * kBlockColumns);
    const Rows rows = Rows::of_block(pass_.rows.packed, pass_.dimensions, block.first_row);
    const Rows columns = Rows::of_block(pass_.columns.packed, pass_.dimensions, block.first_column);
    const std::int64_t leftmost = block.first_column / Unit::kColumns * Unit::kColumns;
    for (std::int64_t left = leftmost; left < block.end_column && count_ - before <= most; left += Unit::kColumns) {
      for (std::int64_t top = block.first_row; top < block.end_row; top += Unit::kRows) {
        if (block.first_column_of(top) >= left + Unit::kColumns) break;
        // The last tile may reach into the next rows' memory, which the padding allows for.
        unit_.multiply(rows.row(within_block(top)), columns.column(within_block(left)), rows.words, sums_);
        for (std::int64_t row = top; row < lesser(top + Unit::kRows, block.end_row); ++row) {
          test(block, rows, columns, row, left, sums_[row - top]);
        }
      }
    }
    if (count_ - before <= most) return;
    count_ = before;
    pass_.dense_strips[Kokkos::atomic_fetch_add(&pass_.totals->dense_strips, std::uint32_t{1})] = number;
  }

  void finish() const { pass_.survivors.counts[segment_] = static_cast<std::uint32_t>(lesser(count_, UINT32_MAX)); }

 private:
  using Rows = IntegerRows<Unit>;
  using Floats = Lanes<float>;
  using Integers = typename Floats::Mask::Vector;

  static int within_block(std::int64_t place) { return static_cast<int>(place % kBlockColumns); }

  EVERYPAIR_FUNCTION void test(const Patch& block, const Rows& rows, const Rows& columns, std::int64_t row,
                               std::int64_t left, const Word* sums) {
    float products[Unit::kColumns];
    std::uint64_t passed = 0;
#pragma GCC unroll 8
    for (int n = 0; n < Unit::kColumns; n += Floats::kCount) {
      typename Floats::Words words;
      std::memcpy(&words, sums + n, sizeof words);
      if constexpr (Unit::kColumnBias != 0) words -= rows.offsets[within_block(row)];
      const Floats product = Floats(__builtin_convertvector(Integers(words), typename Floats::Vector)) *
                             Floats::load(columns.steps + within_block(left) + n) * rows.steps[within_block(row)];
      auto passes = product - Floats::load(pass_.columns.low + left + n) >= Floats(pass_.rows.reach[row]);
      if (pass_.for_both_rows) {
        passes = passes | (product - Floats::load(pass_.columns.reach + left + n) >= Floats(pass_.rows.low[row]));
      }
      product.store(products + n);
      passed |= std::uint64_t{passes.to_bits()} << n;
    }
    for (; passed != 0; passed &= passed - 1) {
      const std::int64_t column = left + std::countr_zero(passed);
      if (column < block.first_column_of(row) || column >= block.end_column) continue;
      if (count_ < pass_.survivors.capacity) {
        entries_[count_] = {static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column),
                            products[column - left], pass_.use};
      }
      ++count_;
    }
  }

  const FilterPass pass_;
  std::int64_t segment_;
  Survivor* entries_;
  std::int64_t count_ = 0;
  Unit unit_{};
  alignas(64) Word sums_[Unit::kRows][Unit::kColumns];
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
                                  .finer = finer != nullptr ? finer->filter : nullptr};
  static const Loops loops{"vectors", direct_on_cpu, &filter, traverse_on_cpu};
  return loops;
}

}  // namespace everypair::detail::points
