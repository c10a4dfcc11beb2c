// Only a CUDA build has NVRTC.
#include "everypair/kernels/nvrtc/launches.hpp"

namespace everypair::detail {

std::function<void(void*)> cuda_kernel_maker(const std::string& /*image*/, const FunctorShape& /*shape*/) { return {}; }

}  // namespace everypair::detail
