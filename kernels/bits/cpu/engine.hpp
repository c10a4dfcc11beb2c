// The bit engine for CPU vectors.
#pragma once
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

std::unique_ptr<Engine> make_cpu_engine(const EngineSetup& setup);
std::shared_ptr<const PackedInput> pack_for_cpu(const Device& device, const BitPairs& pairs);

}  // namespace everypair::detail
