// The bit engine for CUDA cards with 1-bit tensor cores.
#pragma once
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

// Null for rows of about 2^23 bits or more, and for more than 2^20 bins of similarity.
std::unique_ptr<BitEngine> make_cuda_engine(const EngineSetup& setup);

}  // namespace everypair::detail
