// The bit engine for CPU vectors.
#pragma once
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

std::unique_ptr<BitEngine> make_cpu_engine(const EngineSetup& setup);

}  // namespace everypair::detail
