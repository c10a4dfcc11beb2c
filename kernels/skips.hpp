// The pairs that a search leaves out, whatever their values.
#pragma once
#include "everypair/kernels/reducers/key.hpp"

namespace everypair::detail {

// The arrays lie on the device.
struct Skips {
  bool own_row = false;  // the queries are the input, and a row is not paired with itself

  // Null for none. Rows of one group are not paired.
  const std::int64_t* query_groups = nullptr;
  const std::int64_t* input_groups = nullptr;
  bool has_two_groups = false;  // a row is in one by each half of its label

  // Each pair's `pair_index`, ascending. Within one set, both orders are listed.
  const std::uint64_t* listed = nullptr;
  std::int64_t count = 0;

  bool any = false;  // of the three kinds; known before the arrays are

  // The place of the first listed pair from (i, j) on.
  EVERYPAIR_FUNCTION std::int64_t lower_bound(RowNumber i, RowNumber j) const {
    std::int64_t low = 0;
    for (std::int64_t high = count; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (listed[middle] < pair_index(i, j)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  // By the bits in which their labels differ.
  EVERYPAIR_FUNCTION bool share_a_group(std::int64_t difference) const {
    return has_two_groups ? static_cast<std::uint32_t>(difference) == 0 || difference >> 32 == 0 : difference == 0;
  }

  EVERYPAIR_FUNCTION bool are_alike(RowNumber i, RowNumber j) const {
    return (own_row && i == j) || (input_groups != nullptr && share_a_group(query_groups[i] ^ input_groups[j]));
  }

  EVERYPAIR_FUNCTION bool contains(RowNumber i, RowNumber j) const {
    if (are_alike(i, j)) return true;
    const std::int64_t place = lower_bound(i, j);
    return place < count && listed[place] == pair_index(i, j);
  }

  // Calls `action(j)` once for each skipped pair of row i with the rows from `first` to `end`.
  template <class Action>
  void each_in_row(RowNumber i, RowNumber first, RowNumber end, const Action& action) const {
    if (input_groups != nullptr) {
      const std::int64_t group = query_groups[i];
      for (RowNumber j = first; j < end; ++j) {
        if (share_a_group(input_groups[j] ^ group)) action(j);
      }
    } else if (own_row && first <= i && i < end) {
      action(i);
    }
    for (std::int64_t place = lower_bound(i, first); place < count && listed[place] < pair_index(i, end); ++place) {
      if (!are_alike(i, j_of(listed[place]))) action(j_of(listed[place]));
    }
  }
};

}  // namespace everypair::detail
