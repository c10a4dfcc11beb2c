// The portable loop over points, which is the others' reference, and the choice of this build's tuned ones.
#include "everypair/kernels/points/loops.hpp"

#include "everypair/kernels/cpu/entry_points.hpp"
#include "everypair/kernels/points/cuda/loops.hpp"

namespace everypair::detail::points {
namespace {

// A thread takes one column of a block. Bound by the latency of its additions.
struct OfferColumn {
  DirectPass pass;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const Pairs& pairs = pass.pairs;
    const Patch block = pass.blocks[n / kBlockColumns];
    const std::int64_t column = block.first_column + n % kBlockColumns;
    if (column >= block.end_column || pass.reducer.overflowed()) return;
    const RowNumber j = pairs.input.row_at(column);
    for (std::int64_t row = block.first_row; row < block.end_row && block.first_column_of(row) <= column; ++row) {
      const RowNumber i = pairs.queries.row_at(row);
      const double value = pairs.value(i, j);
      pairs.watch(value);
      pairs.offer(pass.reducer, i, j, value, pairs.one_set);
    }
  }
};

void portable_direct(const Device& device, const DirectPass& pass) {
  device.for_each<DynamicSchedule>("points::portable", pass.blocks.count() * kBlockColumns, OfferColumn{pass});
}

}  // namespace

const Loops& portable_loops() {
  static const Loops loops{"portable", portable_direct};
  return loops;
}

#if defined(EVERYPAIR_TENSOR_CORES)
const Loops& tuned_loops() { return cuda_loops().front(); }
#elif defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL)
const Loops& tuned_loops() { return portable_loops(); }
#else
const Loops& tuned_loops() { return cpu_kernels().point_loops(); }
#endif

}  // namespace everypair::detail::points
