// Chooses the bit engine of this build.
#include "everypair/kernels/bits/engine.hpp"

#include "everypair/kernels/bits/cuda/engine.hpp"
#include "everypair/kernels/bits/portable.hpp"
#include "everypair/kernels/cpu/entry_points.hpp"

namespace everypair::detail {

std::unique_ptr<BitEngine> make_tuned_engine(const EngineSetup& setup) {
#ifdef EVERYPAIR_TENSOR_CORES
  if (std::unique_ptr<BitEngine> engine = make_cuda_engine(setup)) return engine;
#endif
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL)
  return std::make_unique<PortableBitEngine>(setup);
#else
  return cpu_kernels().make_bit_engine(setup);
#endif
}

}  // namespace everypair::detail
