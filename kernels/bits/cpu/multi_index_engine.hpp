// The bit engine for small Hamming distances among many rows.
#pragma once
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

// Returns `otherwise` where the work or the sizes do not suit, and leaves the work to it where the rows do not.
std::unique_ptr<Engine> with_multi_index(const EngineSetup& setup, std::unique_ptr<Engine> otherwise);

}  // namespace everypair::detail
