// Makes kernels of what NVRTC compiled, for code that does not see Kokkos. They run on their Device's stream.
#pragma once
#include <functional>
#include <string>

#include "everypair/kernels/sum/kernel.hpp"

namespace everypair::detail {

// The constants of a functor.
struct FunctorShape {
  bool single = false;
  int parameters = 0;

  // Of a pair functor.
  int row_terms = 0;
  int column_terms = 0;
  int channels = 0;
  bool gives_columns = true;
  PairLoops loops = PairLoops::grid;

  // Of a row functor.
  int inputs = 0;
  int outputs = 0;
};

// What it returns fills a SumKernel or a RowKernel. The image is as `compile_for_cuda` gives it; the first launch loads
// it, and it stays until the process ends.
std::function<void(void* kernel)> cuda_kernel_maker(const std::string& image, const FunctorShape& shape);

}  // namespace everypair::detail
