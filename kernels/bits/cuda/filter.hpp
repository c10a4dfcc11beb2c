// From a warp's products to the pairs that matter. Each lane tests only the best of its products for a row. A row that
// passes goes through shared memory, so that a visitor gets its columns side by side, 32 at a time, in whole warps.
#pragma once
#include "everypair/kernels/bits/cuda/area.hpp"
#include "everypair/kernels/bits/cuda/product_test.hpp"

namespace everypair::detail::tensor {

// A visitor is what a thread does for one kind of work. It has
//   Work                        what the host hands to the kernel
//   Shared<warps>               its team's memory
//   a constructor               from those two and the team's area
//   threshold(i, column)        row i's threshold from that column on; asked at the start, and where many pairs pass
//   offer(i, j, overlap, live)  called by a whole warp; for one row, unless the visitor gathers
//   finish()                    called by the whole team
//
// With take(overlap) it gets most pairs through that, unfiltered and straight from the registers, and again through
// retake(overlap) if it then says that it missed() some.
template <class Visitor>
concept TakesEveryPair = requires(Visitor visitor) {
  visitor.take(Overlap{});
};

// In place of offers, it gets a warp's products as they are.
template <class Visitor>
concept TakesProducts = Visitor::kTakesProducts;

// It expects few pairs to pass, and a warp may flush() those that it holds at any time.
template <class Visitor>
concept Gathers = requires(Visitor visitor) {
  visitor.flush();
};

struct alignas(16) RowState {
  ProductTest test;
  int base;
};

// A block's worth of one row.
struct alignas(8) Line {
  int values[kBlockColumns];

  template <int kHalf>
  EVERYPAIR_DEVICE void fill(const Products& products) {
#pragma unroll
    for (int octet = 0; octet < kOctets; ++octet) {
      reinterpret_cast<int2*>(values)[4 * octet + place_in_quad()] = {products.values[octet][2 * kHalf],
                                                                      products.values[octet][2 * kHalf + 1]};
    }
  }
};

// The columns' terms. Narrow rows have none, and their tests compare the product itself.
struct NoTerms {
  EVERYPAIR_DEVICE int at(int /*column*/) const { return 0; }
  EVERYPAIR_DEVICE int2 of_lane(int /*octet*/) const { return {0, 0}; }
  EVERYPAIR_DEVICE static int value(ProductTest /*test*/, int product, int /*term*/) { return product; }
};

struct Terms {
  const int* terms;

  EVERYPAIR_DEVICE int at(int column) const { return terms[column]; }
  EVERYPAIR_DEVICE int2 of_lane(int octet) const {
    return reinterpret_cast<const int2*>(terms)[4 * octet + place_in_quad()];
  }
  EVERYPAIR_DEVICE static int value(ProductTest test, int product, int term) { return test.value(product, term); }
};

// Of a lane's products for its upper row, and for its lower one.
template <class ColumnTerms>
EVERYPAIR_DEVICE int2 best_values(const Products& products, ColumnTerms terms, ProductTest upper, ProductTest lower) {
  int2 best{0, 0};
#pragma unroll
  for (int octet = 0; octet < kOctets; ++octet) {
    const int* values = products.values[octet];
    const int2 term = terms.of_lane(octet);
    best.x = max(max(best.x, terms.value(upper, values[0], term.x)), terms.value(upper, values[1], term.y));
    best.y = max(max(best.y, terms.value(lower, values[2], term.x)), terms.value(lower, values[3], term.y));
  }
  return best;
}

// The lowest bit of each quad in which some lane says yes.
EVERYPAIR_DEVICE unsigned quads_with(bool yes) {
  unsigned lanes = __ballot_sync(kAllLanes, yes);
  lanes |= lanes >> 2;
  return (lanes | lanes >> 1) & 0x11111111U;
}

template <class Visitor>
struct Filter {
  Visitor& visitor;
  Measure measure;
  Area area;
  Line& line;

  EVERYPAIR_DEVICE RowState open(RowNumber i, RowNumber column, int base) const {
    return {measure.test_for(area.has_row(i) ? visitor.threshold(i, column) : kNothingPasses, base), base};
  }

  // `rows` are the states of the warp's rows, which start at `top`; the block's columns start at `left`.
  template <class ColumnTerms>
  EVERYPAIR_DEVICE void apply(const Products& products, ColumnTerms terms, RowState* rows, RowNumber top,
                              RowNumber left) const {
    if constexpr (TakesProducts<Visitor>) {
      visitor.take(products, terms, measure, rows, top, left);
    } else {
      offer_block(products, terms, rows, top, left);
    }
  }

  template <class ColumnTerms>
  EVERYPAIR_DEVICE void offer_block(const Products& products, ColumnTerms terms, RowState* rows, RowNumber top,
                                    RowNumber left) const {
    if constexpr (TakesEveryPair<Visitor>) {
      if (area.has_block(top, left)) {
        each_pair(products, terms, rows, [&](Overlap overlap) { visitor.take(overlap); });
        __syncwarp();  // which also keeps the compiler from holding the first pass's bins for the second
        if (visitor.missed()) each_pair(products, terms, rows, [&](Overlap overlap) { visitor.retake(overlap); });
        return __syncwarp();
      }
    }
    const ProductTest upper = rows[quad()].test;
    const ProductTest lower = rows[quad() + 8].test;
    const int2 best = best_values(products, terms, upper, lower);
    const bool passes[2] = {best.x >= upper.least, best.y >= lower.least};
    if (__builtin_expect(__any_sync(kAllLanes, passes[0] || passes[1]) == 0, 1)) return;

    for (unsigned pending = quads_with(passes[0]) | quads_with(passes[1]) << 1; pending != 0;) {
      const int bit = 31 - __clz(static_cast<int>(pending));
      pending ^= 1U << bit;
      const int row = bit >> 2 | (bit & 1) << 3;
      if (bit == 4 * quad()) line.fill<0>(products);
      if (bit == 4 * quad() + 1) line.fill<1>(products);
      offer_line(terms, rows[row], top + row, left);
    }
  }

  // Once some lanes have filled the line with row i's products.
  template <class ColumnTerms>
  EVERYPAIR_DEVICE void offer_line(ColumnTerms terms, RowState& state, RowNumber i, RowNumber left) const {
    __syncwarp();
    const RowState row = state;
    unsigned passed = 0;
#pragma unroll
    for (int slice = 0; slice < kBlockColumns / kLanes; ++slice) {
      const int column = slice * kLanes + lane();
      if (terms.value(row.test, line.values[column], terms.at(column)) >= row.test.least) passed |= 1U << slice;
    }
    const unsigned wanted = __reduce_or_sync(kAllLanes, passed);
    for (unsigned slices = wanted; slices != 0; slices &= slices - 1) {
      const int slice = __ffs(static_cast<int>(slices)) - 1;
      const int column = slice * kLanes + lane();
      const bool live = ((passed >> slice & 1) != 0) & area.has_column(i, left + column);
      visitor.offer(i, left + column, measure.overlap(line.values[column], row.base, terms.at(column)), live);
    }
    __syncwarp();
    if (!Gathers<Visitor> || __popc(wanted) < kBlockColumns / kLanes) return;
    if (lane() == 0) state = open(i, left + kBlockColumns, row.base);
    __syncwarp();
  }

  template <class ColumnTerms, class Use>
  EVERYPAIR_DEVICE void each_pair(const Products& products, ColumnTerms terms, const RowState* rows,
                                  const Use& use) const {
    const int bases[2] = {rows[quad()].base, rows[quad() + 8].base};
#pragma unroll
    for (int octet = 0; octet < kOctets; ++octet) {
      const int2 term = terms.of_lane(octet);
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        use(measure.overlap(products.values[octet][n], bases[n / 2], n % 2 == 0 ? term.x : term.y));
      }
    }
  }
};

}  // namespace everypair::detail::tensor
