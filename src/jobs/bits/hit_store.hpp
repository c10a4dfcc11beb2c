// Room for the hits of one call of an engine.
#pragma once
#include <span>
#include <vector>

#include "everypair/jobs/views.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail {

class HitStore {
 public:
  HitStore() = default;
  HitStore(const ExecutionSpace& space, std::int64_t capacity)
      : space_(space),
        hits_(allocate<Hit>("bits::hits", capacity)),
        count_(allocate<std::uint64_t>("bits::found", 1)) {}

  std::int64_t capacity() const { return static_cast<std::int64_t>(hits_.size()); }
  Hit* data() const { return hits_.data(); }

  HitBuffer emptied() const {
    Kokkos::deep_copy(space_, count_, std::uint64_t{0});
    return {hits_.data(), hits_.size(), count_.data()};
  }

  // Waits for the engine. Above the capacity where hits were lost.
  std::int64_t count() const { return static_cast<std::int64_t>(to_host(space_, count_).as<std::uint64_t>()[0]); }

  // Hits from here or anywhere in the execution space's memory, for the host to read until the next call.
  std::span<const Hit> on_host(const Hit* hits, std::int64_t count) {
    if constexpr (!kOnHost) {
      copy_.resize(count);
      Kokkos::deep_copy(space_, HostAlias<Hit>(copy_.data(), count), Buffer<const Hit>(hits, count));
    }
    space_.fence();
    return {kOnHost ? hits : copy_.data(), static_cast<std::size_t>(count)};
  }

 private:
  ExecutionSpace space_;
  Buffer<Hit> hits_;
  Buffer<std::uint64_t> count_;
  std::vector<Hit> copy_;
};

}  // namespace everypair::detail
