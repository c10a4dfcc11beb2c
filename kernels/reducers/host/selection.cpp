// Selection on the host, for a CPU or for a device that has none of its own. Mispredicted comparisons bound it, so a
// sort first deals the keys into buckets by their scores' leading bits, and those again, and compares only within the
// last.
#include "everypair/kernels/reducers/selection.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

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

constexpr int kBucketBits = 11;  // their ends and the lines that they fill stay in the first-level cache
using BucketStarts = std::array<std::int64_t, (1 << kBucketBits) + 2>;

// Returns the number of buckets, or 0 and does nothing where all scores are equal.
std::int64_t deal(std::span<const Key> from, Key* to, BucketStarts& starts) {
  Score least = from.front().score;
  Score greatest = least;
  for (const Key& key : from) {
    least = std::min(least, key.score);
    greatest = std::max(greatest, key.score);
  }
  if (least == greatest) return 0;
  const int bits = std::min(static_cast<int>(std::bit_width(from.size())), kBucketBits);
  const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - bits, 0);
  const auto buckets = static_cast<std::int64_t>((greatest - least) >> shift) + 1;
  std::fill_n(starts.begin(), buckets + 2, 0);
  for (const Key& key : from) ++starts[((key.score - least) >> shift) + 2];
  std::partial_sum(starts.begin(), starts.begin() + buckets + 2, starts.begin());
  for (const Key& key : from) to[starts[((key.score - least) >> shift) + 1]++] = key;
  return buckets;
}

// Each level takes at least five bits off the range of the scores.
void sort_in_place(std::span<Key> keys, Key* scratch) {
  constexpr std::int64_t kFew = 16;
  BucketStarts starts;
  const std::int64_t buckets = std::ssize(keys) > kFew ? deal(keys, scratch, starts) : 0;
  if (buckets == 0) return std::sort(keys.begin(), keys.end());
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    const std::int64_t size = starts[bucket + 1] - starts[bucket];
    if (size > kFew) sort_in_place({scratch + starts[bucket], static_cast<std::size_t>(size)}, &keys[starts[bucket]]);
  }
  for (std::size_t n = 0; n < keys.size(); ++n) {
    std::size_t place = n;
    for (; place > 0 && scratch[n] < keys[place - 1]; --place) keys[place] = keys[place - 1];
    keys[place] = scratch[n];
  }
}

struct SortBucket {
  Key* keys;
  Key* scratch;
  const std::int64_t* starts;

  void operator()(std::int64_t bucket) const {
    sort_in_place({keys + starts[bucket], keys + starts[bucket + 1]}, scratch + starts[bucket]);
  }
};

// A template, so that a GPU build leaves out the launch.
template <bool kThreaded>
void sort_by_buckets(const Device& device, std::span<Key> from, std::span<Key> to) {
  BucketStarts starts;
  const std::int64_t buckets = from.empty() ? 0 : deal(from, to.data(), starts);
  if (buckets == 0) {
    std::ranges::copy(from, to.begin());
    return std::sort(to.begin(), to.end());
  }
  const SortBucket sort_bucket{to.data(), from.data(), starts.data()};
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
