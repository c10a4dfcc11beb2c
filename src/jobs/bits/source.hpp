// What search/source.cpp asks of bit vectors and sequences.
#pragma once
#include "everypair/jobs/search/source.hpp"

namespace everypair::detail {

void check_bit_metric(const Comparison& comparison);
Scoring bit_scoring(const Comparison& comparison);
std::unique_ptr<PairSource> make_bit_source(const Device& device, const Comparison& comparison, const Reducer& kind);
std::shared_ptr<const PreparedInput> prepare_bits(const Device& device, const Comparison& comparison);
Array own_bit_similarities(const Comparison& comparison);

// `numbers` lies on the device, as the result does.
BitSet gather_bits(const Device& device, BitSet subset, const Array& numbers);

// The rows and the limit.
State save_bit_comparison(const Device& device, const Comparison& comparison);
Comparison restore_bit_comparison(const State& saved);

}  // namespace everypair::detail
