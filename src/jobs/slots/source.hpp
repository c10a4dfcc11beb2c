// What search/source.cpp asks of rows of slots.
#pragma once
#include "everypair/jobs/search/source.hpp"

namespace everypair::detail {

Scoring slot_scoring(const Comparison& comparison);
std::unique_ptr<PairSource> make_slot_source(const Device& device, const Comparison& comparison);
Array own_slot_similarities(const Comparison& comparison);

// `numbers` lies on the device, as the result does.
SlotSet gather_slots(const Device& device, const SlotSet& all, const Array& numbers);

// The rows and the limit.
State save_slot_comparison(const Device& device, const Comparison& comparison);
Comparison restore_slot_comparison(const State& saved);

}  // namespace everypair::detail
