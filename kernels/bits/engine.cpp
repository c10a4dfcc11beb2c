// Chooses the bit engine of this build.
#include "everypair/kernels/bits/engine.hpp"

#include "everypair/kernels/bits/cuda/engine.hpp"
#include "everypair/kernels/bits/portable.hpp"
#include "everypair/kernels/cpu/entry_points.hpp"

namespace everypair::detail {

#if defined(EVERYPAIR_TENSOR_CORES)

std::unique_ptr<Engine> make_tuned_engine(const EngineSetup& setup) {
  return tensor_cores_suit(setup.pairs) ? make_cuda_engine(setup) : make_portable_engine(setup);
}

std::shared_ptr<const PackedInput> pack_input(const Device& device, const BitPairs& pairs) {
  return tensor_cores_suit(pairs) ? pack_for_cuda(device, pairs) : nullptr;
}

#elif defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL)

std::unique_ptr<Engine> make_tuned_engine(const EngineSetup& setup) { return make_portable_engine(setup); }
std::shared_ptr<const PackedInput> pack_input(const Device& /*device*/, const BitPairs& /*pairs*/) { return nullptr; }

#else

std::unique_ptr<Engine> make_tuned_engine(const EngineSetup& setup) { return cpu_kernels().make_bit_engine(setup); }

std::shared_ptr<const PackedInput> pack_input(const Device& device, const BitPairs& pairs) {
  return cpu_kernels().pack_bits(device, pairs);
}

#endif

}  // namespace everypair::detail
