// Puts hits in (i, j) order on a CUDA card.
#pragma once
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::tensor {

// With null scratch it only sets `bytes` to what it needs.
void order_hits(const Kokkos::Cuda& space, Hit* hits, std::int64_t count, void* scratch, std::size_t& bytes);

}  // namespace everypair::detail::tensor
