// Where a filter leaves the keys that may be among the best K.
#pragma once
#include "everypair/kernels/reducers/key.hpp"

namespace everypair::detail {

// A count is spread over this many words, so that threads seldom add to the same one.
inline constexpr int kCountShards = 256;

// Kokkos adds to this type in one instruction. For std::int64_t or unsigned long long it loops, which stalls a GPU
// where many threads meet.
struct Counters {
  std::uint64_t candidates;
  std::uint64_t not_finite[kCountShards];

  std::int64_t all_not_finite() const {
    std::uint64_t all = 0;
    for (const std::uint64_t shard : not_finite) all += shard;
    return static_cast<std::int64_t>(all);
  }
};

// All of it lies in device memory.
struct CandidateBuffer {
  const Key* threshold = nullptr;  // keys above this are dropped
  Key* keys = nullptr;
  std::int64_t capacity = 0;     // further candidates are counted, but not stored
  Counters* counters = nullptr;  // gain the candidates, and the scores that are NaN
};

}  // namespace everypair::detail
