// Backends whose devices the program does not look into.
#pragma once
#include "everypair/front/runtime.hpp"
#include "everypair/jobs/context.hpp"

namespace everypair::detail {

inline void require_gpu() {}

inline Gpu describe_gpu(const ExecutionSpace& /*space*/) { return {}; }

}  // namespace everypair::detail
