// What the program needs to know of a CUDA card.
#pragma once
#include <cuda_runtime.h>

#include "everypair/core/fail.hpp"
#include "everypair/core/state.hpp"
#include "everypair/front/runtime.hpp"
#include "everypair/jobs/context.hpp"

namespace everypair::detail {

// Kokkos would abort without a word on the cure.
inline void require_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    fail("this is a CUDA build and it finds no GPU ({}); use an OpenMP build here", cudaGetErrorString(status));
  }
}

inline Gpu describe_gpu(const ExecutionSpace& space) {
  const cudaDeviceProp& card = space.cuda_device_prop();
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (cudaMemGetInfo(&free_bytes, &total_bytes) != cudaSuccess) fail("the GPU does not tell its free memory");
  return {card.name, checksum(std::as_bytes(std::span(&card.uuid, 1))), static_cast<std::int64_t>(free_bytes)};
}

}  // namespace everypair::detail
