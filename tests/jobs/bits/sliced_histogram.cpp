// The histogram on bit planes against plain loops. It is called directly, since only some processors choose it.
#include "everypair/exec/device.hpp"
#include "sample.hpp"
#include "support/catch.hpp"

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP) && !defined(KOKKOS_ENABLE_SYCL)
#include "everypair/kernels/bits/cpu/sliced_histogram.hpp"

namespace bit_tests {

TEST_CASE("a histogram on bit planes counts each pair once") {
  using namespace everypair::detail;
  for (const SampleShape& shape : {SampleShape{Metric::hamming, Data::random, 128, 1100},
                                   {Metric::hamming, Data::mixed, 191, 1030},
                                   {Metric::hamming, Data::equal, 1, 1024},
                                   {Metric::hamming, Data::clumped, 65, 600, 45}}) {
    const Sample sample(shape);
    INFO(sample.name());
    const Comparison rows = sample.comparison();
    const BitPairs pairs = Sample::pairs_on_host(rows);
    REQUIRE(cpu_bits::suits_sliced_histogram(pairs));
    const cpu_bits::SlicedInput<std::uint8_t> sliced(Device(), pairs, cpu_bits::Slices(pairs));
    const cpu_bits::QueryLists lists{.strip_rows = 512};

    std::vector<std::uint64_t> counts(shape.width + 1);
    {
      cpu_bits::Scanner<std::uint8_t> scanner(pairs, &sliced, lists);
      cpu_bits::SlicedHistogramVisitor visitor(pairs, {counts.data(), std::ssize(counts)});
      for (std::int64_t row = 0; row < pairs.queries.rows; row += lists.strip_rows) {
        const std::int64_t end = std::min(row + lists.strip_rows, pairs.queries.rows);
        scanner.scan({row, end, 0, pairs.input.rows, pairs.one_set}, visitor);
      }
    }
    CHECK(std::vector<double>(counts.begin(), counts.end()) == sample.histogram(0).back());
  }
}

}  // namespace bit_tests
#endif
