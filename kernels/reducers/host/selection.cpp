// Selection on the host, for a CPU or for a device that has none of its own. Mispredicted comparisons bound it, so a
// sort first deals the keys into buckets by their scores' leading bits, and compares only within those.
#include "everypair/kernels/reducers/selection.hpp"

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

struct SortBucket {
  Key* keys;
  const std::int64_t* starts;

  void operator()(std::int64_t bucket) const { std::sort(keys + starts[bucket], keys + starts[bucket + 1]); }
};

// A template, so that a GPU build leaves out the launch.
template <bool kThreaded>
void sort_by_buckets(const Device& device, std::span<const Key> from, std::span<Key> to) {
  const auto [least, greatest] = std::ranges::minmax(from, {}, &Key::score);
  const Score origin = least.score;
  const int bits = std::clamp(static_cast<int>(std::bit_width(from.size())) - 2, 1, 18);
  const int shift = std::max(static_cast<int>(std::bit_width(greatest.score - origin)) - bits, 0);
  const auto bucket_of = [&](const Key& key) { return (key.score - origin) >> shift; };

  const std::int64_t buckets = std::int64_t{1} << bits;
  std::vector<std::int64_t> starts(buckets + 2);
  for (const Key& key : from) ++starts[bucket_of(key) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Key& key : from) to[starts[bucket_of(key) + 1]++] = key;

  const SortBucket sort_bucket{to.data(), starts.data()};
  if constexpr (kThreaded) {
    device.for_each<DynamicSchedule>("best::sort_buckets", buckets, sort_bucket);
    device.fence();
  } else {
    for (std::int64_t bucket = 0; bucket < buckets; ++bucket) sort_bucket(bucket);
  }
}

}  // namespace

std::int64_t room_for_keys(std::int64_t count) { return count; }

Sorted select_best(const Device& device, const SelectPass& pass) {
  const std::int64_t count = pass.count(HostImage(device, pass.counters, 1).values()[0].candidates);
  if (count < pass.k) return Sorted::nowhere;
  const HostImage list(device, pass.arrays.list, count);
  const HostImage threshold(device, pass.threshold, 1);
  const std::span<Key> keys = list.values();
  std::nth_element(keys.begin(), keys.begin() + (pass.k - 1), keys.end());
  threshold.values()[0] = pass.tightened(threshold.values()[0], keys[pass.k - 1]);
  list.write_back();
  threshold.write_back();
  return Sorted::nowhere;
}

Sorted sort_keys(const Device& device, const KeyArrays& arrays, std::int64_t count) {
  const HostImage spare(device, arrays.spare, count);
  sort_by_buckets<kOnHost>(device, HostImage(device, arrays.list, count).values(), spare.values());
  spare.write_back();
  return Sorted::in_spare;
}

}  // namespace everypair::detail
