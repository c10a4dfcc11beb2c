// Brings a caller's columns to a job, and what a job yields to the host, for code that sees no Kokkos.
#pragma once
#include "everypair/core/array_view.hpp"
#include "everypair/core/result.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// The first column of a view, with no gaps and as f32 or f64: on the device, or on the host. Each returns the view's
// own memory where that will serve.
Array contiguous_column(const Context& context, const ArrayView& view, Type real);
Array column_on_host(const Context& context, const ArrayView& view, Type real);

Result download(const Context& context, Result result);

// For the blocks of a stream, which come often enough to repay pinned memory.
class BlockDownloader {
 public:
  explicit BlockDownloader(const Context& context) : context_(context) {}

  // The next call overwrites what it returns.
  Block operator()(Block block);

 private:
  const Context& context_;
  std::vector<Array> pinned_;  // for each column
};

}  // namespace everypair::detail
