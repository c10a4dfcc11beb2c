// The sorts of the CUDA engines. Bound by memory.
#pragma once
#include "everypair/kernels/cuda/teams.hpp"
#include "everypair/kernels/reducers/hits.hpp"

namespace everypair::detail::tensor {

class Sorter {
 public:
  explicit Sorter(const Device& device);

  // As Engine::sort_hits.
  const Hit* sort_hits(const Patch& patch, Hit* hits, Hit* spare, std::int64_t count);

  // By the bits from `first_bit` up to `end_bit`. Returns whichever of the two arrays holds the outcome.
  const std::uint64_t* sort_descending(std::uint64_t* words, std::uint64_t* spare, std::int64_t count, int first_bit,
                                       int end_bit);

 private:
  template <class Sort>
  void with_scratch(const Sort& sort);

  Device device_;
  Buffer<char> scratch_;
};

}  // namespace everypair::detail::tensor
