// The histogram on bit planes against plain loops. It is called directly, since only some processors choose it.
#include "everypair/jobs/bits/bit_job.hpp"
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
    BitSearch search(Device(), sample.comparison(), BitWork::histogram, shape.width + 1);
    search.load();
    const BitPairs& pairs = search.pairs();
    REQUIRE(cpu_bits::suits_sliced_histogram(pairs));
    cpu_bits::Prepared<std::uint8_t> prepared{.strip_rows = 512};
    prepared.slices.emplace(pairs);
    prepared.slice(search.device(), pairs);

    std::vector<std::uint64_t> counts(shape.width + 1);
    {
      cpu_bits::Scanner<std::uint8_t> scanner(pairs, prepared);
      cpu_bits::SlicedHistogramVisitor visitor({counts.data(), std::ssize(counts)});
      for (std::int64_t row = 0; row < pairs.queries.rows; row += prepared.strip_rows) {
        const std::int64_t end = std::min(row + prepared.strip_rows, pairs.queries.rows);
        scanner.scan({row, end, 0, pairs.input.rows, pairs.one_set}, visitor);
      }
    }
    CHECK(std::vector<double>(counts.begin(), counts.end()) == sample.histogram(0).back());
  }
}

}  // namespace bit_tests
#endif
