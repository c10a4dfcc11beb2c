// The ways to compare two bit vectors.
#pragma once
#include <cstdint>

namespace everypair {

enum class Metric : std::uint8_t {
  hamming,   // the bits that differ
  tanimoto,  // the bits set in both over the bits set in either; 0/0 is 0
  snp,       // the sites that both sequences know and at which they differ
};

}  // namespace everypair
