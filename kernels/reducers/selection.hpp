// Selects and sorts keys where a filter left them. A build has cuda/selection.cpp or host/selection.cpp.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/reducers/candidate_buffer.hpp"

namespace everypair::detail {

// Two arrays in device memory, of `room` entries each.
struct KeyArrays {
  Key* list = nullptr;
  Key* spare = nullptr;
  std::int64_t room = 0;
};

// The room that the calls below need for `count` keys.
std::int64_t room_for_keys(std::int64_t count);

// Where a call left the keys in order, if it did.
enum class Sorted : std::uint8_t { nowhere, in_list, in_spare };

// The list is `held` keys and then a filter's candidates, whose number the host need not know yet.
struct SelectPass {
  KeyArrays arrays;
  std::int64_t held = 0;
  const Counters* counters = nullptr;
  std::int64_t capacity = 0;
  bool is_sample = false;  // otherwise nothing is done where candidates were lost for lack of capacity
  std::int64_t k = 0;
  Key keep{};  // the threshold gets no tighter than this
  Key* threshold = nullptr;

  // The keys to select from; 0 where there is nothing to do.
  KOKKOS_FUNCTION std::int64_t count(std::uint64_t candidates) const {
    const auto found = static_cast<std::int64_t>(candidates);
    if (found > capacity) return is_sample ? held + capacity : 0;
    return found == 0 ? 0 : held + found;
  }

  KOKKOS_FUNCTION Key tightened(const Key& old_threshold, const Key& kth) const {
    const Key new_threshold = kth < keep ? keep : kth;
    return new_threshold < old_threshold ? new_threshold : old_threshold;
  }
};

// Tightens the threshold to the K-th best, where there is one, and brings the best K to the front: of the spare array
// if it says so, and else of the list. The list loses no key. May return before the device is done.
Sorted select_best(const Device& device, const SelectPass& pass);

// The other array is overwritten. May return before the device is done.
Sorted sort_keys(const Device& device, const KeyArrays& arrays, std::int64_t count);

}  // namespace everypair::detail
