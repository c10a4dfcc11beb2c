// What stands round a formula's loop over listed pairs, to weigh a histogram: the hits before, and the bins after.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/merge/exact_sum.hpp"
#include "everypair/kernels/reducers/counts.hpp"
#include "everypair/kernels/reducers/hits.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail::points {

struct ListHitPairs {
  const Hit* hits;
  ListedPair* listed;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { listed[n] = {hits[n].i, hits[n].j}; }
};

// There are several copies of the bins. On a CPU each belongs to one worker, which takes a run of the hits. On a GPU a
// worker takes one hit, and adds atomically. Bound by finding the bin.
struct AddWeights {
  const Hit* hits;
  std::int64_t count;
  const double* values;  // as ListWork has them
  int outputs;
  bool takes_both_orders;  // a pair weighs the mean of f(i, j) and f(j, i)

  HistogramBins bins;  // whose counts are copies x bins
  ExactSum* sums;      // copies x bins x outputs
  std::int64_t copies;
  std::uint64_t* first_not_finite;  // as a `pair_index`

  EVERYPAIR_FUNCTION std::int64_t workers() const { return kOnHost ? copies : count; }

  KOKKOS_FUNCTION void operator()(std::int64_t worker) const {
    const std::int64_t first = kOnHost ? count * worker / copies : worker;
    const std::int64_t end = kOnHost ? count * (worker + 1) / copies : worker + 1;
    const std::int64_t own = worker % copies * bins.bins;
    const auto add_to = [](std::uint64_t& word, std::uint64_t amount) {
      if constexpr (kOnHost) {
        word += amount;
      } else if (amount != 0) {
        Kokkos::atomic_add(&word, amount);
      }
    };
    for (std::int64_t n = first; n < end; ++n) {
      const std::int64_t bin = bins.bin_of(hits[n].value);
      if (bin < 0) continue;
      add_to(bins.counts[own + bin], 1);
      for (int k = 0; k < outputs; ++k) {
        const double one = values[k * count + n];
        const double other = takes_both_orders ? values[(outputs + k) * count + n] : one;
        const double weight = one == other ? one : one / 2 + other / 2;
        if (weight - weight == 0) {
          sums[(own + bin) * outputs + k].add(weight, add_to);
        } else {
          Kokkos::atomic_fetch_min(first_not_finite, pair_index(hits[n].i, hits[n].j));
        }
      }
    }
  }
};

}  // namespace everypair::detail::points
