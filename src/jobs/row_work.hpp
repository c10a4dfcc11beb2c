// What `eval` and `top` are given: a kernel, and the rows to run it on.
#pragma once
#include <vector>

#include "everypair/core/result.hpp"
#include "everypair/core/table.hpp"
#include "everypair/kernels/rows/axis.hpp"
#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// A column of the source that goes into the result as it is.
struct ShownColumn {
  std::string name;
  int column = 0;
};

// What it points to must outlive the job.
struct RowWork {
  RowKernel kernel;
  const void* functor = nullptr;
  std::int64_t rows = 0;

  // The kernel's inputs are `columns` on the device, or `axes`, or else the first columns of `source`.
  std::vector<const void*> columns;
  std::int64_t stride = 1;
  std::vector<Axis> axes;
  RowSource* source = nullptr;

  // A GPU loads inputs from `source` once if they take no more bytes than this. All others come a window at a time.
  std::int64_t hold = 0;

  std::vector<ShownColumn> shown;
  State identity;  // of the functor

  Type real() const { return kernel.single ? Type::f32 : Type::f64; }
  void add_shown_fields(Shape& shape) const {
    if (shown.empty()) return;
    const std::vector<Type> types = source->types();
    for (const ShownColumn& one : shown) shape.fields.push_back({one.name, types[one.column]});
  }
};

// The kernel whose one output is its one input.
RowKernel copying_top_kernel(Type real);

// The functor for it.
inline constexpr char kNoParameters = 0;

}  // namespace everypair::detail
