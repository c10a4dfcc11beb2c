// The shape in which a formula's kernels are launched.
#pragma once

namespace everypair::detail {

inline constexpr int kBlockThreads = 128;

}  // namespace everypair::detail
