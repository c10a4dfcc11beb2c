// The bit engine that is right on any backend, and against which the tuned ones are tested.
#pragma once
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

std::unique_ptr<Engine> make_portable_engine(const EngineSetup& setup);

}  // namespace everypair::detail
