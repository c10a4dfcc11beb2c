// A function of one row, with its type erased: all that `eval` and `top` know of a formula or a user's functor.
//
// A row functor is trivially copyable, and its members are its run-time parameters:
//
//   struct Scaled {
//     using Real = double;
//     static constexpr int kInputs = 2;
//     static constexpr int kOutputs = 1;  // `top` scores by the first
//     Real parameters[1];
//
//     template <class Lane>
//     EVERYPAIR_FUNCTION void operator()(const Lane* in, Lane* out) const { out[0] = parameters[0] * in[0] / in[1]; }
//   };
//
// vector_kernel.hpp makes its kernel for a CPU, and portable_kernel.hpp for any backend.
#pragma once
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair::detail {

// Rows are handled in strips of this many: on a CPU a strip's inputs and outputs stay in L1.
inline constexpr int kStripRows = 512;

// The arrays hold the kernel's type of number, and have room for `count` rounded up to whole vectors.
struct RowStrip {
  const void* const* inputs;
  void* const* outputs;
  int count;
  std::int64_t first;  // the number of the first row
  double threshold;    // scores that are strictly worse will be dropped
};

struct EvalPass;
struct FilterPass;

// Either `strip` is set, and the library's loops call it on each thread, or one of the launches is.
// `functor` points to the functor's bytes, in host memory.
struct RowKernel {
  int inputs = 0;
  int outputs = 0;
  bool single = false;  // float, not double
  void (*strip)(const void* functor, const RowStrip&) = nullptr;
  void (*evaluate)(const void* functor, const EvalPass&) = nullptr;
  void (*filter)(const void* functor, const FilterPass&) = nullptr;
  const void* code = nullptr;  // for launches that serve any functor: the compiled one
};

// The row functor for scores that are stored.
template <class Number>
struct CopyInput {
  using Real = Number;
  static constexpr int kInputs = 1;
  static constexpr int kOutputs = 1;

  template <class Lane>
  EVERYPAIR_FUNCTION void operator()(const Lane* in, Lane* out) const {
    out[0] = in[0];
  }
};

// The length of an array that may have no use for any element.
constexpr int at_least_one(int count) { return count > 0 ? count : 1; }

}  // namespace everypair::detail
