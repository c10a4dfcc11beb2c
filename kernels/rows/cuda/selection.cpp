// Selection on a CUDA card. For a small K, launches and round trips bound it, so one kernel reads the number of
// survivors itself and the host does not wait. For a large K, CUB's merge sort does, at a pass over memory a doubling.
#include "everypair/kernels/rows/selection.hpp"

#include <cub/device/device_merge_sort.cuh>
#include <string>

#include "everypair/core/error.hpp"

namespace everypair::detail {
namespace {

// A warp finds a candidate's place by counting the better ones, and gives up at K. It visits the list in bit-reversed
// order, so that it gives up early even where the list is sorted.
struct PlaceBestCandidates {
  static constexpr std::int64_t kMostK = 1024;
  static constexpr int kWarps = 4096;
  static constexpr int kLanes = 32;
  static constexpr int kLoads = 8;  // in flight in a lane
  static constexpr int kRound = kLanes * kLoads;

  SelectPass pass;

  __device__ void operator()(int thread) const {
    const auto count = static_cast<int>(pass.count(pass.counters->survivors));
    for (int n = thread / kLanes; n < count; n += kWarps) {
      const Candidate candidate = pass.arrays.list[n];
      const int place = place_of(candidate, n, count, thread % kLanes);
      if (place >= pass.k || thread % kLanes != 0) continue;
      pass.arrays.spare[place] = candidate;
      if (place == pass.k - 1) *pass.threshold = pass.tightened(*pass.threshold, candidate);
    }
  }

  __device__ int place_of(const Candidate& candidate, int n, int count, int lane) const {
    const int bits = 32 - __clz((count - 1) / kRound | 1);
    int place = 0;
    for (unsigned round = 0; round < 1U << bits && place < pass.k; ++round) {
      const int first = static_cast<int>(__brev(round) >> (32 - bits)) * kRound;
      if (first >= count) continue;
      Candidate others[kLoads];
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        const int other = first + k * kLanes + lane;
        others[k] = pass.arrays.list[other < count ? other : n];
        // Of two copies, which only a damaged file can hold, the earlier comes first.
        if (other < n) --others[k].row;
      }
#pragma unroll
      for (const Candidate& other : others) place += __popc(__ballot_sync(~0U, other < candidate));
    }
    return place;
  }
};

struct TightenThreshold {
  SelectPass pass;

  __device__ void operator()(int /*thread*/) const {
    *pass.threshold = pass.tightened(*pass.threshold, pass.arrays.list[pass.k - 1]);
  }
};

struct BetterCandidate {
  __device__ bool operator()(const Candidate& a, const Candidate& b) const { return a < b; }
};

// With null scratch it only sets `bytes` to what it needs.
void merge_sort(cudaStream_t stream, Candidate* list, std::int64_t count, void* scratch, std::size_t& bytes) {
  const cudaError_t status = cub::DeviceMergeSort::SortKeys(scratch, bytes, list, count, BetterCandidate{}, stream);
  if (status == cudaSuccess) return;
  throw Error(std::string("cannot sort candidates on the GPU: ") + cudaGetErrorString(status), Error::Cause::failure);
}

}  // namespace

std::int64_t room_for_candidates(std::int64_t count) {
  std::size_t bytes = 0;
  merge_sort(nullptr, nullptr, count, nullptr, bytes);
  return std::max<std::int64_t>(count, bytes / sizeof(Candidate) + 1);
}

Sorted select_best(const Device& device, const SelectPass& pass) {
  using Threads = Kokkos::RangePolicy<Kokkos::Cuda, Kokkos::IndexType<int>, Kokkos::LaunchBounds<256, 1>>;
  if (pass.k <= PlaceBestCandidates::kMostK) {
    Kokkos::parallel_for("everypair::top::place_best",
                         Threads(device.space(), 0, PlaceBestCandidates::kWarps * PlaceBestCandidates::kLanes),
                         PlaceBestCandidates{pass});
    return Sorted::in_spare;
  }
  std::uint64_t survivors = 0;
  device.copy(&survivors, Place::host, &pass.counters->survivors, Place::device, 1);
  if (pass.count(survivors) < pass.k) return Sorted::nowhere;
  sort_candidates(device, pass.arrays, pass.count(survivors));
  Kokkos::parallel_for("everypair::top::tighten_threshold", Threads(device.space(), 0, 1), TightenThreshold{pass});
  return Sorted::in_list;
}

Sorted sort_candidates(const Device& device, const CandidateArrays& arrays, std::int64_t count) {
  std::size_t bytes = arrays.room * sizeof(Candidate);
  merge_sort(device.space().cuda_stream(), arrays.list, count, arrays.spare, bytes);
  return Sorted::in_list;
}

}  // namespace everypair::detail
