// Eight queries at a time against the input as it lies, with no packed copy. Bound by memory.
#pragma once
#include "everypair/kernels/bits/cuda/filter.hpp"
#include "everypair/kernels/bits/cuda/slabs.hpp"

namespace everypair::detail::tensor {

// A warp's first eight rows are the queries, and its other eight their complements, which yields the columns' weights
// too. For sequences the first are their letters and the others their known sites. Each warp takes its own blocks.
struct FewCore {
  static constexpr int kWarps = 4;
  static constexpr int kRows = kWarpRows / 2;

  struct Shared {
    RowState rows[kWarps][kRows];
    Line lines[kWarps];
    Line terms[kWarps];
  };

  BitSide queries;
  BitSide input;
  Measure measure;
  const RowNumber* chosen;  // as in Operands

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Filter<Visitor> filter{visitor, measure, area, shared.lines[warp()]};
    const bool sequences = measure.factor == 1;
    const RowNumber top = area.first_row / kRows * kRows;
    const RowNumber place = min(top + quad(), area.end_row - 1);
    const RowNumber query = chosen != nullptr ? chosen[place] : place;
    RowState* rows = shared.rows[warp()];
    const int base = sequences ? 0 : weight_of(query);
    if (place_in_quad() == 0) rows[quad()] = filter.open(top + quad(), area.first_column, base);
    __syncwarp();

    for (RowNumber left = area.first_column + warp() * kBlockColumns; left < area.end_column;
         left += kWarps * kBlockColumns) {
      const ProductTest test = rows[quad()].test;
      if (__all_sync(kAllLanes, test.shut()) != 0) return;
      prefetch(left + kWarps * kBlockColumns, area);
      Products products{};
      add_planes(products, query, left, sequences);
      int best = 0;
#pragma unroll
      for (auto& octet : products.values) {
        for (int e = 0; e < 2; ++e) {
          octet[2 + e] = measure.depth - octet[2 + e] - (sequences ? 0 : octet[e]);
          best = max(best, test.value(octet[e], octet[2 + e]));
        }
      }
      for (unsigned pending = quads_with(best >= test.least); pending != 0; pending &= pending - 1) {
        const int row = __ffs(static_cast<int>(pending)) / 4;
        if (row == quad()) {
          shared.lines[warp()].fill<0>(products);
          shared.terms[warp()].fill<1>(products);
        }
        filter.offer_line(Terms{shared.terms[warp()].values}, rows[row], top + row, left);
      }
    }
  }

  // The start of a block, a line to a lane. A warp's own loads of narrow rows are too few to keep memory busy.
  EVERYPAIR_DEVICE void prefetch(RowNumber left, const Area& area) const {
    constexpr int kLineWords = 16;
    const std::int64_t words =
        min(std::int64_t{area.end_column} - left, std::int64_t{kBlockColumns}) * input.bits.words;
    if (lane() * kLineWords < words)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(input.bits[left] + lane() * kLineWords));
  }

  EVERYPAIR_DEVICE int weight_of(RowNumber query) const {
    int weight = 0;
    for (int word = place_in_quad(); word < queries.bits.words; word += 4)
      weight += __popcll(queries.bits[query][word]);
    weight += __shfl_xor_sync(kAllLanes, weight, 1);
    return weight + __shfl_xor_sync(kAllLanes, weight, 2);
  }

  // The order of the bits within a step is free, so a lane takes one whole word. The rest of each line of memory is
  // asked for at once, and the following steps find it in the second-level cache.
  EVERYPAIR_DEVICE void add_planes(Products& products, RowNumber query, RowNumber left, bool sequences) const {
    const int known_steps = steps_of(input.known);
    const int steps = known_steps + steps_of(input.bits);
    const int rows_left = static_cast<int>(input.rows - left) - quad();
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const bool known = step < known_steps;
      const WordRows plane = known ? input.known : input.bits;
      const int word = (known ? step : step - known_steps) * kStepWords + place_in_quad();
      const bool inside = word < plane.words;
      const std::uint64_t own = inside ? (known ? queries.known : queries.bits)[query][word] : 0;
      const std::uint64_t* from = plane[left + quad()] + word;
      const int wanted = inside ? rows_left : 0;
      std::uint64_t words[kOctets];
#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet, from += 8 * plane.words) {
        words[octet] = 0;
        if (8 * octet < wanted) asm("ld.global.nc.L2::128B.u64 %0, [%1];" : "=l"(words[octet]) : "l"(from));
      }
      const std::uint64_t first = known ? 0 : own;
      const std::uint64_t second = sequences ? own ^ first : ~own;
      const Fragment fragment{{low(first), low(second), high(first), high(second)}};
#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
        multiply_octet(products.values[octet], fragment, low(words[octet]), high(words[octet]));
      }
    }
  }

  EVERYPAIR_DEVICE static std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
  EVERYPAIR_DEVICE static std::uint32_t high(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); }
};

}  // namespace everypair::detail::tensor
