// Marks for code that runs on host and device alike, for headers that must compile without Kokkos.
#pragma once

#if defined(__CUDACC__) || defined(__HIPCC__)
#define EVERYPAIR_FUNCTION __host__ __device__ __forceinline__
#else
#define EVERYPAIR_FUNCTION inline __attribute__((always_inline))
#endif
