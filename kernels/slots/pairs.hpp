// The pairs of rows of slots as kernels see them. A kernel only counts a pair's matches: its equal slots, or for minmax
// the sum of the lesser counts. The value follows from that and from what is known of each row.
#pragma once
#include "everypair/kernels/bits/pairs.hpp"
#include "everypair/kernels/points/tiles.hpp"
#include "everypair/kernels/reducers/reducer.hpp"

namespace everypair::detail {

// The input is kept in panels: slot by slot, so many bytes of consecutive rows.
inline constexpr int kPanelBytes = 128;

// Calls `action` with a zero of the unsigned type.
template <class Action>
EVERYPAIR_FUNCTION void with_slot_type(Type type, const Action& action) {
  if (type == Type::u8) return action(std::uint8_t{});
  if (type == Type::u16) return action(std::uint16_t{});
  if (type == Type::u32) return action(std::uint32_t{});
  action(std::uint64_t{});
}

// The arrays lie on the device.
struct SlotSide {
  std::int64_t rows = 0;
  const std::uint32_t* totals = nullptr;  // of each row's counts; for alleles, of its missing calls
  WordRows called;                        // for alleles, a bit for each slot
};

struct SlotPairs {
  Metric metric = Metric::minhash;
  bool one_set = true;
  std::int64_t slots = 0;
  Type type = Type::u8;          // of the next two; for minmax it holds every row's total
  const void* rows = nullptr;    // the queries, row by row
  const void* panels = nullptr;  // the input
  SlotSide queries;
  SlotSide input;
  ScoreScale scale;
  Score max_score = 0;
  std::int64_t min_sites = 0;
  Skips skips;

  // Slot 0 of the input's row j; the next slot is a panel's width further on.
  template <class T>
  EVERYPAIR_FUNCTION const T* column(std::int64_t j) const {
    constexpr std::int64_t kWidth = kPanelBytes / sizeof(T);
    return static_cast<const T*>(panels) + j / kWidth * kWidth * slots + j % kWidth;
  }

  // For alleles: the slots that are missing in one row but not in the other are no differences.
  EVERYPAIR_FUNCTION std::int64_t missing(RowNumber i, RowNumber j) const {
    return queries.totals[i] + input.totals[j];
  }
  EVERYPAIR_FUNCTION std::int64_t sites(RowNumber i, RowNumber j) const {
    if (queries.totals[i] == 0 || input.totals[j] == 0) return slots - missing(i, j);
    return ones_in_both(queries.called[i], input.called[j], input.called.words);
  }
  EVERYPAIR_FUNCTION std::int64_t distance(RowNumber i, RowNumber j, std::uint32_t matches, std::int64_t sites) const {
    const std::int64_t missing_in_both = sites + missing(i, j) - slots;
    return sites - (matches - missing_in_both);
  }

  // For the similarities.
  EVERYPAIR_FUNCTION Fraction fraction(RowNumber i, RowNumber j, std::uint32_t matches) const {
    const auto whole = static_cast<std::uint32_t>(slots);
    return {matches, metric == Metric::minhash ? whole : queries.totals[i] + input.totals[j] - matches};
  }

  EVERYPAIR_FUNCTION bool is_skipped(RowNumber i, RowNumber j) const { return skips.any && skips.contains(i, j); }
};

// A pair as a reducer takes it.
struct SlotPair {
  RowNumber i;
  RowNumber j;
  bool for_both_rows;
  const ScoreScale& scale;
  Fraction fraction;  // or the distance, over 1

  EVERYPAIR_FUNCTION Score score() const { return scale.has_fractions() ? scale.score(fraction) : fraction.numerator; }
  EVERYPAIR_FUNCTION double value() const { return fraction.value(); }
};

// The matches of row i with the rows from `first` to `end`.
struct MatchRun {
  RowNumber i;
  RowNumber first;
  RowNumber end;
  const std::uint32_t* matches;

  EVERYPAIR_FUNCTION std::uint32_t operator[](RowNumber j) const { return matches[j - first]; }
};

template <class Target>
EVERYPAIR_FUNCTION void hand_on(const SlotPairs& pairs, const Target& reducer, const MatchRun& run) {
  const RowNumber i = run.i;
  const auto limit = static_cast<Threshold>(pairs.max_score);
  Threshold of_i = reducer.threshold(i, run.first);
  for (RowNumber j = run.first; j < run.end; ++j) {
    const bool ranks_j = Target::kRanksBothRows && pairs.one_set;
    const Threshold most = lesser(ranks_j ? greater(of_i, reducer.threshold(j, i)) : of_i, limit);
    Fraction found{0, 1};
    if (pairs.metric == Metric::alleles) {
      if (pairs.slots - run[j] - pairs.missing(i, j) > most || pairs.is_skipped(i, j)) continue;
      const std::int64_t sites = pairs.sites(i, j);
      found.numerator = static_cast<std::uint32_t>(pairs.distance(i, j, run[j], sites));
      if (found.numerator > most || sites < pairs.min_sites) continue;
    } else {
      found = pairs.fraction(i, j, run[j]);
      if (most < 0 || !pairs.scale.within(found, most) || pairs.is_skipped(i, j)) continue;
    }
    reducer.take(SlotPair{i, j, pairs.one_set, pairs.scale, found});
    of_i = reducer.threshold(i, j);
  }
}

// Calls `count(bin)` for each pair.
template <class Count>
EVERYPAIR_FUNCTION void each_bin(const SlotPairs& pairs, std::int64_t bins, const MatchRun& run, const Count& count) {
  for (RowNumber j = run.first; j < run.end; ++j) {
    if (pairs.is_skipped(run.i, j)) continue;
    count(pairs.metric == Metric::alleles ? pairs.distance(run.i, j, run[j], pairs.sites(run.i, j))
                                          : pairs.scale.bin(pairs.fraction(run.i, j, run[j]), bins));
  }
}

EVERYPAIR_FUNCTION void hand_on(const SlotPairs& pairs, const HistogramBins& bins, const MatchRun& run) {
  each_bin(pairs, bins.bins, run, [&](std::int64_t bin) { Kokkos::atomic_add(bins.counts + bin, std::uint64_t{1}); });
}

EVERYPAIR_FUNCTION void hand_on(const SlotPairs& pairs, const DenseValues& out, const MatchRun& run) {
  const std::int64_t start = out.patch.pairs_before(run.i) - out.patch.first_column_of(run.i);
  for (RowNumber j = run.first; j < run.end; ++j) {
    if (pairs.metric != Metric::alleles) {
      static_cast<double*>(out.values)[start + j] = pairs.fraction(run.i, j, run[j]).value();
      continue;
    }
    const auto distance = static_cast<std::uint32_t>(pairs.distance(run.i, j, run[j], pairs.sites(run.i, j)));
    if (out.bytes == 1) static_cast<std::uint8_t*>(out.values)[start + j] = distance;
    if (out.bytes == 2) static_cast<std::uint16_t*>(out.values)[start + j] = distance;
    if (out.bytes == 4) static_cast<std::uint32_t*>(out.values)[start + j] = distance;
  }
}

// What either kernel is given.
struct SlotPass {
  const SlotPairs& pairs;
  const Reducer& reducer;
  points::Blocks blocks;
};

void meet_slots_portably(const Device& device, const SlotPass& pass);

// The quickest loop of this build, and its name.
void meet_slots(const Device& device, const SlotPass& pass);
inline constexpr const char* kSlotKernel = kOnHost ? "slots in vectors" : "portable";

}  // namespace everypair::detail
