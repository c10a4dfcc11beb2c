// Selection on the host, for a CPU or for a device that has none of its own. Mispredicted comparisons bound it, so a
// sort first deals the candidates into buckets by their costs' bits, and compares only within those.
#include "everypair/kernels/rows/selection.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

namespace everypair::detail {
namespace {

// Device memory as the host sees it: on a CPU the same, and else a copy.
template <class T>
class HostImage {
 public:
  HostImage(const Device& device, const T* data, std::int64_t count)
      : device_(device),
        there_(Array::borrow(reinterpret_cast<const std::uint8_t*>(data), count * sizeof(T), {}, Place::device)),
        here_(device.download(there_)) {}

  std::span<T> values() const { return {static_cast<T*>(here_.data()), here_.size() / sizeof(T)}; }
  void write_back() const {
    if (!kOnHost) device_.copy(there_, here_);
  }

 private:
  const Device& device_;
  Array there_;
  Array here_;
};

// Rises with the cost, and is the same for -0 and 0.
std::uint64_t cost_key(const Candidate& candidate) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  const auto bits = std::bit_cast<std::uint64_t>(candidate.cost + 0.0);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

struct SortBucket {
  Candidate* candidates;
  const std::int64_t* starts;

  void operator()(std::int64_t bucket) const {
    std::sort(candidates + starts[bucket], candidates + starts[bucket + 1]);
  }
};

void sort_by_buckets(std::span<const Candidate> from, std::span<Candidate> to) {
  const auto [least, greatest] = std::ranges::minmax(from, {}, cost_key);
  const std::uint64_t origin = cost_key(least);
  const int bits = std::clamp(static_cast<int>(std::bit_width(from.size())) - 2, 1, 18);
  const int shift = std::max(static_cast<int>(std::bit_width(cost_key(greatest) - origin)) - bits, 0);
  const auto bucket_of = [&](const Candidate& candidate) { return (cost_key(candidate) - origin) >> shift; };

  const std::int64_t buckets = std::int64_t{1} << bits;
  std::vector<std::int64_t> starts(buckets + 2);
  for (const Candidate& candidate : from) ++starts[bucket_of(candidate) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Candidate& candidate : from) to[starts[bucket_of(candidate) + 1]++] = candidate;

  using Buckets = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace, Kokkos::Schedule<Kokkos::Dynamic>>;
  const Kokkos::DefaultHostExecutionSpace host;
  Kokkos::parallel_for("everypair::top::sort_buckets", Buckets(host, 0, buckets), SortBucket{to.data(), starts.data()});
  host.fence();
}

}  // namespace

std::int64_t room_for_candidates(std::int64_t count) { return count; }

Sorted select_best(const Device& device, const SelectPass& pass) {
  const std::int64_t count = pass.count(HostImage(device, pass.counters, 1).values()[0].survivors);
  if (count < pass.k) return Sorted::nowhere;
  const HostImage list(device, pass.arrays.list, count);
  const HostImage threshold(device, pass.threshold, 1);
  const std::span<Candidate> candidates = list.values();
  std::nth_element(candidates.begin(), candidates.begin() + (pass.k - 1), candidates.end());
  threshold.values()[0] = pass.tightened(threshold.values()[0], candidates[pass.k - 1]);
  list.write_back();
  threshold.write_back();
  return Sorted::nowhere;
}

Sorted sort_candidates(const Device& device, const CandidateArrays& arrays, std::int64_t count) {
  const HostImage spare(device, arrays.spare, count);
  sort_by_buckets(HostImage(device, arrays.list, count).values(), spare.values());
  spare.write_back();
  return Sorted::in_spare;
}

}  // namespace everypair::detail
