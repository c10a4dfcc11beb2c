// Finds a sequence whose unknown sites put it near two others that are far apart.
#pragma once
#include <cstdint>
#include <optional>

#include "everypair/core/bit_set.hpp"

namespace everypair::detail {

struct Bridge {
  std::int64_t row = 0;
  std::int64_t one = 0;
  std::int64_t other = 0;
  std::int64_t distance = 0;  // between those two
};

// A row within `limit` of two rows that are beyond it, and at least 2 farther apart than the triangle inequality
// allows. Only the hundred least known sequences are tried, if they lack a tenth of the sites that vary, so the cost is
// linear.
std::optional<Bridge> find_bridge(const BitSet& sequences, std::int64_t limit);

}  // namespace everypair::detail
