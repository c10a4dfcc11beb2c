// Selects and sorts candidates where a filter left them. A build has cuda/selection.cpp or host/selection.cpp.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {

// Two arrays in device memory, of `room` entries each.
struct CandidateArrays {
  Candidate* list = nullptr;
  Candidate* spare = nullptr;
  std::int64_t room = 0;
};

// The room that the calls below need for `count` candidates.
std::int64_t room_for_candidates(std::int64_t count);

// Where a call left the candidates in order, if it did.
enum class Sorted : std::uint8_t { nowhere, in_list, in_spare };

// The list is `held` candidates and then a filter's survivors, whose number the host need not know yet.
struct SelectPass {
  CandidateArrays arrays;
  std::int64_t held = 0;
  const Counters* counters = nullptr;
  std::int64_t capacity = 0;
  bool any_will_do = false;  // otherwise nothing is done where survivors were lost for lack of capacity
  std::int64_t k = 0;
  Candidate keep{};  // the threshold gets no tighter than this
  Candidate* threshold = nullptr;

  // The candidates to select from; 0 where there is nothing to do.
  KOKKOS_FUNCTION std::int64_t count(std::uint64_t survivors) const {
    const auto found = static_cast<std::int64_t>(survivors);
    if (found > capacity) return any_will_do ? held + capacity : 0;
    return found == 0 ? 0 : held + found;
  }

  KOKKOS_FUNCTION Candidate tightened(const Candidate& old_threshold, const Candidate& kth) const {
    const Candidate new_threshold = kth < keep ? keep : kth;
    return new_threshold < old_threshold ? new_threshold : old_threshold;
  }
};

// Tightens the threshold to the K-th best, where there is one, and brings the best K to the front: of the spare array
// if it says so, and else of the list. The list loses no candidate. May return before the device is done.
Sorted select_best(const Device& device, const SelectPass& pass);

// May return before the device is done.
Sorted sort_candidates(const Device& device, const CandidateArrays& arrays, std::int64_t count);

}  // namespace everypair::detail
