// The survivors that may yet be among a row's K nearest. Most are displaced before the job ends, so they wait here with
// their bounds, and only those that remain get exact values. A row's threshold is the K-th lowest upper bound so far.
#pragma once
#include "everypair/kernels/points/loops.hpp"

namespace everypair::detail::points {

struct alignas(8) Candidate {
  float least_cost;
  std::uint32_t column;
};

// All by the rows' places.
struct CandidateLists {
  std::int64_t rows;
  std::int64_t k;
  std::int64_t capacity;
  Candidate* entries;     // rows x capacity
  float* heaps;           // rows x k: a max-heap of upper bounds; null where a team takes a row
  float* thresholds;      // no higher than the heap's root
  std::uint32_t* counts;  // may pass the capacity
  std::uint32_t* ranked;  // the first so many entries have been offered to the heap

  // Where a GPU's thread takes a row, neighbouring rows lie side by side.
  EVERYPAIR_FUNCTION std::int64_t place(std::int64_t row, std::int64_t slot, std::int64_t slots) const {
    return kOnHost || heaps == nullptr ? row * slots + slot : slot * rows + row;
  }
  EVERYPAIR_FUNCTION Candidate& entry(std::int64_t row, std::int64_t slot) const {
    return entries[place(row, slot, capacity)];
  }
  EVERYPAIR_FUNCTION float& heap(std::int64_t row, std::int64_t slot) const { return heaps[place(row, slot, k)]; }

  // False where the list is full. From any thread.
  EVERYPAIR_FUNCTION bool append(std::uint32_t row, Candidate candidate) const {
    if (candidate.least_cost > thresholds[row]) return true;
    const std::uint32_t slot = Kokkos::atomic_fetch_add(counts + row, std::uint32_t{1});
    if (slot < capacity) entry(row, slot) = candidate;
    return slot < capacity;
  }

  // Returns the new root.
  EVERYPAIR_FUNCTION float replace_root(std::int64_t row, float cost) const {
    std::int64_t hole = 0;
    for (std::int64_t child = 1; child < k; child = 2 * hole + 1) {
      const float left = heap(row, child);
      const float right = child + 1 < k ? heap(row, child + 1) : left;
      if (!(cost < left || cost < right)) break;
      heap(row, hole) = left < right ? right : left;
      hole = left < right ? child + 1 : child;
    }
    heap(row, hole) = cost;
    return heap(row, 0);
  }
};

struct SideBounds {
  const float* low;
  const float* high;
};

// Moves survivors to the lists. One for which there is no room keeps that use, and so is computed at once.
struct AppendCandidates {
  static constexpr std::int64_t kRun = kOnHost ? 256 : 1;

  Pairs pairs;
  Survivors survivors;
  CandidateLists lists;
  SideBounds rows;
  SideBounds columns;

  EVERYPAIR_FUNCTION std::int64_t runs() const { return ceil_div(survivors.longest, kRun); }

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t segment = n / runs();
    const std::int64_t first = n % runs() * kRun;
    for (std::int64_t slot = first; slot < lesser(first + kRun, survivors.count(segment)); ++slot) {
      Survivor& survivor = survivors.entries[segment * survivors.capacity + slot];
      survivor.use = append(survivor);
    }
  }

  EVERYPAIR_FUNCTION bool leaves_out(std::uint32_t row, std::uint32_t column) const {
    if (pairs.one_set && row == column) return true;
    return pairs.skips.any && pairs.skips.contains(pairs.queries.row_at(row), pairs.input.row_at(column));
  }

  EVERYPAIR_FUNCTION float least_cost(std::uint32_t row, std::uint32_t column, float product) const {
    return float_below(static_cast<double>(rows.low[row]) + columns.low[column] - product);
  }

  EVERYPAIR_FUNCTION std::uint32_t append(Survivor survivor) const {
    const auto [row, column, product, use] = survivor;
    if (leaves_out(row, column)) return Survivor::kNone;
    const float least = least_cost(row, column, product);
    std::uint32_t left = lists.append(row, {least, column}) ? Survivor::kNone : Survivor::kForRow;
    if (use == Survivor::kForBoth && !lists.append(column, {least, row})) left |= Survivor::kForColumn;
    return left;
  }
};

// Tightens a row's threshold, and drops the candidates that are then too far.
struct TightenThresholds {
  Pairs pairs;
  CandidateLists lists;
  SideBounds rows;
  SideBounds columns;
  Costs costs;
  WideLists exact;  // its keys are null while there are none
  float* reach;

  EVERYPAIR_FUNCTION double width_of(std::int64_t row) const {
    return static_cast<double>(rows.high[row]) - rows.low[row];
  }

  EVERYPAIR_FUNCTION float most_cost(double own_width, float least, std::uint32_t column) const {
    const double width = own_width + (static_cast<double>(columns.high[column]) - columns.low[column]);
    // The last term undoes the rounding of `least`.
    return float_above(least + width + (math::abs(least) * 0x1p-21 + 0x1p-123));
  }

  // The threshold, or what the row's exact list makes of it.
  EVERYPAIR_FUNCTION float by_exact_list(std::int64_t row, float threshold) const {
    if (exact.keys == nullptr) return threshold;
    const Score worst = exact.list(pairs.queries.row_at(row))->score;
    return worst < pairs.scale.worst() ? math::min(threshold, costs.most_at(pairs.scale.value(worst))) : threshold;
  }

  // A GPU's thread has several loads in flight, since few rows leave it nothing else to do while it waits.
  template <class Action>
  EVERYPAIR_FUNCTION void each_candidate(std::int64_t row, std::int64_t first, std::int64_t end,
                                         const Action& action) const {
    constexpr int kAtOnce = kOnHost ? 1 : 8;
    for (; first < end; first += kAtOnce) {
      Candidate some[kAtOnce];
      for (int n = 0; n < kAtOnce; ++n) some[n] = lists.entry(row, lesser(first + n, end - 1));
      for (int n = 0; n < kAtOnce; ++n) {
        if (first + n < end) action(some[n]);
      }
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    const std::int64_t count = lesser(lists.counts[row], lists.capacity);
    const double own_width = width_of(row);
    float root = lists.heap(row, 0);
    each_candidate(row, lists.ranked[row], count, [&](Candidate candidate) {
      if (!(candidate.least_cost < root)) return;
      const float most = most_cost(own_width, candidate.least_cost, candidate.column);
      if (most < root) root = lists.replace_root(row, most);
    });
    const float threshold = by_exact_list(row, math::min(root, lists.thresholds[row]));
    std::int64_t kept = threshold < lists.thresholds[row] ? 0 : count;
    each_candidate(row, kept, count, [&](Candidate candidate) {
      lists.entry(row, kept) = candidate;
      kept += candidate.least_cost <= threshold ? 1 : 0;
    });
    settle(row, kept, threshold);
  }

  EVERYPAIR_FUNCTION void settle(std::int64_t row, std::int64_t kept, float threshold) const {
    lists.counts[row] = lists.ranked[row] = static_cast<std::uint32_t>(kept);
    lists.thresholds[row] = threshold;
    reach[row] = float_below(static_cast<double>(rows.low[row]) - threshold);
  }
};

// Forgets the pairs that were met. The thresholds stay, but none above `most`.
struct RestartLists {
  CandidateLists lists;
  float most;
  bool keeps_thresholds;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    const float threshold = keeps_thresholds ? lists.thresholds[row] : most;
    for (std::int64_t slot = 0; lists.heaps != nullptr && slot < lists.k; ++slot) lists.heap(row, slot) = threshold;
    lists.thresholds[row] = threshold;
    lists.counts[row] = lists.ranked[row] = 0;
  }
};

// Turns some slots of some rows' lists into survivors, with no use where a slot is empty.
struct ListCandidates {
  CandidateLists lists;
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t first_slot;
  std::int64_t slots;
  Survivor* survivors;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t row = first_row + (kOnHost ? n / slots : n % rows);
    const std::int64_t slot = first_slot + (kOnHost ? n % slots : n / rows);
    Survivor survivor{static_cast<std::uint32_t>(row), 0, 0, Survivor::kNone};
    if (slot < lists.counts[row]) survivor = {survivor.row, lists.entry(row, slot).column, 0, Survivor::kForRow};
    survivors[n] = survivor;
  }
};

}  // namespace everypair::detail::points
