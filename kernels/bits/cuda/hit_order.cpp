// CUB's merge sort, which unlike Kokkos::sort takes its scratch memory from the caller.
#include "everypair/kernels/bits/cuda/hit_order.hpp"

#include <cub/device/device_merge_sort.cuh>
#include <string>

#include "everypair/core/error.hpp"

namespace everypair::detail::tensor {
namespace {

struct EarlierPair {
  __device__ bool operator()(const Hit& a, const Hit& b) const { return a.i != b.i ? a.i < b.i : a.j < b.j; }
};

}  // namespace

void order_hits(const Kokkos::Cuda& space, Hit* hits, std::int64_t count, void* scratch, std::size_t& bytes) {
  const cudaError_t status =
      cub::DeviceMergeSort::SortKeys(scratch, bytes, hits, count, EarlierPair{}, space.cuda_stream());
  if (status == cudaSuccess) return;
  throw Error(std::string("cannot sort pairs on the GPU: ") + cudaGetErrorString(status), Error::Cause::failure);
}

}  // namespace everypair::detail::tensor
