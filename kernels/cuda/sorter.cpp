// CUB's sorts, which unlike Kokkos::sort take their scratch memory from the caller.
#include "everypair/kernels/cuda/sorter.hpp"

#include <bit>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <string>

#include "everypair/core/error.hpp"

namespace everypair::detail::tensor {
namespace {

// Enough for a full buffer of hits.
constexpr std::int64_t kFirstScratchBytes = 1 << 23;

// A radix sort moves fewer bytes than a merge sort, but takes more launches.
constexpr std::int64_t kLeastRadixHits = 1 << 18;

struct EarlierPair {
  __device__ bool operator()(const Hit& a, const Hit& b) const { return a.i != b.i ? a.i < b.i : a.j < b.j; }
};

struct RowAndColumn {
  __host__ __device__ cuda::std::tuple<RowNumber&, RowNumber&> operator()(Hit& hit) const { return {hit.i, hit.j}; }
};

// How many low bits tell the numbers in a range apart.
int varying_bits(std::int64_t first, std::int64_t end) {
  return std::bit_width(static_cast<std::uint64_t>(first ^ (end - 1)));
}

}  // namespace

Sorter::Sorter(const Device& device)
    : device_(device), scratch_(device_.allocate<char>("search::sort_scratch", kFirstScratchBytes)) {}

// Without scratch memory, a sort only says how much it needs.
template <class Sort>
void Sorter::with_scratch(const Sort& sort) {
  std::size_t bytes = 0;
  cudaError_t status = sort(nullptr, bytes);
  const auto needed = static_cast<std::int64_t>(bytes);
  if (needed > scratch_.size()) scratch_ = device_.allocate<char>("search::sort_scratch", needed + needed / 2);
  if (status == cudaSuccess) status = sort(scratch_.data(), bytes);
  if (status == cudaSuccess) return;
  throw Error(std::string("cannot sort on the GPU: ") + cudaGetErrorString(status), Error::Cause::failure);
}

const Hit* Sorter::sort_hits(const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
  if (count < kLeastRadixHits) {
    with_scratch([&](void* scratch, std::size_t& bytes) {
      return cub::DeviceMergeSort::SortKeys(scratch, bytes, hits, count, EarlierPair{}, device_.space().cuda_stream());
    });
    return hits;
  }
  cub::DoubleBuffer<Hit> both(hits, spare);
  const auto sort_by = [&](int first_bit, int bits) {
    if (bits == 0) return;
    with_scratch([&](void* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, both, static_cast<std::uint32_t>(count), RowAndColumn{},
                                            first_bit, first_bit + bits, device_.space().cuda_stream());
    });
  };
  sort_by(0, varying_bits(patch.first_column, patch.end_column));
  sort_by(32, varying_bits(patch.first_row, patch.end_row));
  return both.Current();
}

const std::uint64_t* Sorter::sort_descending(std::uint64_t* words, std::uint64_t* spare, std::int64_t count,
                                             int first_bit, int end_bit) {
  cub::DoubleBuffer<std::uint64_t> both(words, spare);
  with_scratch([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeysDescending(scratch, bytes, both, static_cast<std::uint32_t>(count), first_bit,
                                                    end_bit, device_.space().cuda_stream());
  });
  return both.Current();
}

}  // namespace everypair::detail::tensor
