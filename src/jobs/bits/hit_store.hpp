// Room for the hits of one call of an engine.
#pragma once
#include <span>
#include <vector>

#include "everypair/jobs/context.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail {

class HitStore {
 public:
  HitStore() = default;
  HitStore(const Device& device, std::int64_t capacity)
      : device_(device),
        hits_(device_.allocate<Hit>("bits::hits", capacity)),
        count_(device_.allocate<std::uint64_t>("bits::found", 1)) {}

  std::int64_t capacity() const { return hits_.size(); }
  Hit* data() const { return hits_.data(); }

  HitBuffer emptied() const {
    device_.clear(count_);
    return {hits_.data(), static_cast<std::uint64_t>(hits_.size()), count_.data()};
  }

  // Waits for the engine. Above the capacity where hits were lost.
  std::int64_t count() const {
    return static_cast<std::int64_t>(device_.download(count_.array()).as<std::uint64_t>()[0]);
  }

  // Hits from here or anywhere in the execution space's memory, for the host to read until the next call.
  std::span<const Hit> on_host(const Hit* hits, std::int64_t count) {
    if constexpr (!kOnHost) {
      copy_.resize(count);
      device_.copy(copy_.data(), Place::host, hits, Place::device, count);
    }
    device_.fence();
    return {kOnHost ? hits : copy_.data(), static_cast<std::size_t>(count)};
  }

 private:
  Device device_;
  Buffer<Hit> hits_;
  Buffer<std::uint64_t> count_;
  std::vector<Hit> copy_;
};

}  // namespace everypair::detail
