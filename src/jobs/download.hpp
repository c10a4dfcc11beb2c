// Brings what a job yields to the host, for code that sees no Kokkos.
#pragma once
#include "everypair/core/result.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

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
