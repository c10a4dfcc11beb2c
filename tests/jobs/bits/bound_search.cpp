// Bounds for rows that are in order, against the true neighbours.
#include "everypair/exec/device.hpp"
#include "sample.hpp"
#include "support/catch.hpp"

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP) && !defined(KOKKOS_ENABLE_SYCL)
#include "everypair/kernels/bits/cpu/bound_search.hpp"

namespace bit_tests {

TEST_CASE("in sorted rows, a search leaves K columns below its bound, and few more") {
  using namespace everypair::detail;
  for (const SampleShape& shape :
       {SampleShape{Metric::tanimoto, Data::sorted, 128, 900}, {Metric::hamming, Data::sorted, 2000, 2000, 50}}) {
    const Sample sample(shape);
    const Comparison rows = sample.comparison();
    const BitPairs pairs = Sample::pairs_on_host(rows);
    const PackedKeys form = PackedKeys::of(pairs.scale);
    for (const std::int64_t k : {1, 10, 200}) {
      for (std::int64_t i = 10; i < pairs.queries.rows; i += 13) {
        INFO(sample.name() << "; k " << k << ", row " << i);
        cpu_bits::RowOrder order;
        cpu_bits::BoundSearch search(pairs, k, 100, order);
        std::int64_t spent = 0;
        REQUIRE(search.spend(i, spent, search.patience() - 1) == kNoNeighbour);
        const NeighbourKey bound = search.spend(i, spent, 1);
        std::int64_t below = 0;
        for (RowNumber j = 0; j < pairs.input.rows; ++j) {
          below += !(pairs.one_set && j == i) && form.key(pairs.score(i, pairs.overlap(i, j)), j) < bound;
        }
        REQUIRE(below >= k);
        REQUIRE(below <= 2 * k);
      }
    }
  }
}

}  // namespace bit_tests
#endif
