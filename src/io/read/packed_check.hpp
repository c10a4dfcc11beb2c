// Tells integers that are counts, alleles or minima from integers that are packed bits.
#pragma once
#include <cstdint>

#include "everypair/io/read/array_file.hpp"

namespace everypair::detail {

// Of some rows of several integers each. False where the evidence is too little.
bool favours_low_bits(const Values& values, std::int64_t rows, std::int64_t items);

}  // namespace everypair::detail
