// The bit engine for CUDA cards with 1-bit tensor cores.
#pragma once
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

// False for rows of about 2^23 bits or more, which the other two functions do not take.
bool tensor_cores_suit(const BitPairs& pairs);

// For a histogram of more than 2^20 bins of Tanimoto's similarity, this is the portable engine.
std::unique_ptr<Engine> make_cuda_engine(const EngineSetup& setup);

// Waits until the rows are packed, so any execution space may then read them.
std::shared_ptr<const PackedInput> pack_for_cuda(const Device& device, const BitPairs& pairs);

}  // namespace everypair::detail
