// Selection on a CUDA card. For a small K, launches and round trips bound it, so one kernel reads the number of
// candidates itself and the host does not wait. For a large K, CUB's merge sort does, at a pass over memory a doubling.
//
// For K of a million, selecting on the host takes 75 times as long.
#include "everypair/kernels/reducers/selection.hpp"

#include <cub/device/device_merge_sort.cuh>
#include <string>

#include "everypair/core/error.hpp"

namespace everypair::detail {
namespace {

// A warp finds a key's place by counting the better ones, and gives up at K. It visits the list in bit-reversed
// order, so that it gives up early even where the list is sorted.
struct PlaceBestKeys {
  static constexpr std::int64_t kMostK = 1024;
  static constexpr int kWarps = 4096;
  static constexpr int kLanes = 32;
  static constexpr int kLoads = 8;  // in flight in a lane
  static constexpr int kRound = kLanes * kLoads;

  SelectPass pass;

  __device__ void operator()(int thread) const {
    const auto count = static_cast<int>(pass.count(pass.counters->candidates));
    for (int n = thread / kLanes; n < count; n += kWarps) {
      const Key key = pass.arrays.list[n];
      const int place = place_of(key, n, count, thread % kLanes);
      if (place >= pass.k || thread % kLanes != 0) continue;
      pass.arrays.spare[place] = key;
      if (place == pass.k - 1) *pass.threshold = pass.tightened(*pass.threshold, key);
    }
  }

  __device__ int place_of(const Key& key, int n, int count, int lane) const {
    const int bits = 32 - __clz((count - 1) / kRound | 1);
    int place = 0;
    for (unsigned round = 0; round < 1U << bits && place < pass.k; ++round) {
      const int first = static_cast<int>(__brev(round) >> (32 - bits)) * kRound;
      if (first >= count) continue;
      Key others[kLoads];
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        const int other = first + k * kLanes + lane;
        others[k] = pass.arrays.list[other < count ? other : n];
      }
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        place += __popc(__ballot_sync(~0U, precedes(others[k], key, first + k * kLanes + lane < n)));
      }
    }
    return place;
  }

  // `a < b` without branches. Of two copies, which only a damaged file can hold, the earlier in the list comes first.
  __device__ static bool precedes(const Key& a, const Key& b, bool a_is_earlier) {
    const bool by_index = (a.index < b.index) | ((a.index == b.index) & a_is_earlier);
    return (a.score < b.score) | ((a.score == b.score) & by_index);
  }
};

struct TightenThreshold {
  SelectPass pass;

  __device__ void operator()(int /*thread*/) const {
    *pass.threshold = pass.tightened(*pass.threshold, pass.arrays.list[pass.k - 1]);
  }
};

struct KeyLess {
  __device__ bool operator()(const Key& a, const Key& b) const { return a < b; }
};

// With null scratch it only sets `bytes` to what it needs.
void merge_sort(cudaStream_t stream, Key* list, std::int64_t count, void* scratch, std::size_t& bytes) {
  const cudaError_t status = cub::DeviceMergeSort::SortKeys(scratch, bytes, list, count, KeyLess{}, stream);
  if (status == cudaSuccess) return;
  throw Error(std::string("cannot sort candidates on the GPU: ") + cudaGetErrorString(status), Error::Cause::failure);
}

}  // namespace

std::int64_t room_for_keys(std::int64_t count) {
  std::size_t bytes = 0;
  merge_sort(nullptr, nullptr, count, nullptr, bytes);
  return std::max<std::int64_t>(count, bytes / sizeof(Key) + 1);
}

Sorted select_best(const Device& device, const SelectPass& pass) {
  using Bounds = Kokkos::LaunchBounds<256, 4>;  // 64 registers a thread, so that all warps fit an H100 at once
  if (pass.k <= PlaceBestKeys::kMostK) {
    device.for_each<Bounds>("best::place_keys", PlaceBestKeys::kWarps * PlaceBestKeys::kLanes, PlaceBestKeys{pass});
    return Sorted::in_spare;
  }
  std::uint64_t candidates = 0;
  device.copy(&candidates, Place::host, &pass.counters->candidates, Place::device, 1);
  if (pass.count(candidates) < pass.k) return Sorted::nowhere;
  sort_keys(device, pass.arrays, pass.count(candidates));
  device.for_each<Bounds>("best::tighten_threshold", 1, TightenThreshold{pass});
  return Sorted::in_list;
}

Sorted sort_keys(const Device& device, const KeyArrays& arrays, std::int64_t count) {
  std::size_t bytes = arrays.room * sizeof(Key);
  merge_sort(device.space().cuda_stream(), arrays.list, count, arrays.spare, bytes);
  return Sorted::in_list;
}

}  // namespace everypair::detail
