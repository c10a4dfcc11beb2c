// Guesses each row's bound from a sample of the columns. The sample falls into 32 groups, and a row notes its nearest
// pair in each, which takes no hits. The n-th best of those notes lets a known share of all columns pass, whatever the
// distances are like. A wrong guess costs time and never changes a result.
#pragma once
#include <bit>

#include "everypair/kernels/bits/cuda/narrow_core.hpp"
#include "everypair/kernels/bits/cuda/pools.hpp"

namespace everypair::detail::tensor {

inline constexpr int kGroups = kLanes;

// A score rounded up to a few bits.
struct Grades {
  static constexpr int kBits = 19;

  int shift;

  static Grades of(const BitPairs& pairs) {
    const Score highest = pairs.scale.score({static_cast<std::uint32_t>(pairs.width), 0});
    return {std::max(static_cast<int>(std::bit_width(highest)) - kBits, 0)};
  }

  EVERYPAIR_FUNCTION std::uint32_t grade(Score score) const {
    return static_cast<std::uint32_t>((score + (Score{1} << shift) - 1) >> shift);
  }
  EVERYPAIR_FUNCTION Score score(std::uint32_t grade) const { return Score{grade} << shift; }
};

// A pair's grade and the stretch of columns that it lies in. Greater is nearer, and 0 is no pair.
struct Note {
  static constexpr int kStretchBits = 12;

  EVERYPAIR_DEVICE static std::uint32_t of(std::uint32_t grade, std::uint32_t stretch) {
    return ~((grade << kStretchBits) + stretch);
  }
  EVERYPAIR_DEVICE static std::uint32_t grade(std::uint32_t note) { return ~note >> kStretchBits; }
  EVERYPAIR_DEVICE static std::uint32_t stretch(std::uint32_t note) { return ~note % (1U << kStretchBits); }
};

// Evenly spaced columns. Packed, they form eight strands that each span all columns, with a block to a stretch. The
// four lanes of a quad make four groups of a strand, so columns that are alike and adjacent reach all groups.
struct ColumnSample {
  static constexpr int kStrands = kGroups / 4;
  static constexpr std::int64_t kPackedStretch = kStrands * kBlockColumns;

  std::int64_t first_column;
  std::int64_t columns;
  std::int64_t size;
  std::int64_t stretches;

  EVERYPAIR_DEVICE std::int64_t column(std::int64_t n) const { return first_column + n * columns / size; }

  EVERYPAIR_DEVICE bool has(std::int64_t j) const {
    return size > 0 && j >= first_column && j < first_column + columns &&
           column(pieces_of((j - first_column) * size, columns)) == j;
  }

  // As a Choice.
  EVERYPAIR_DEVICE std::int64_t operator()(std::int64_t place) const {
    const std::int64_t strand = size / kStrands;
    return column(place % strand * kStrands + place / strand);
  }
};

struct Survey {
  ColumnSample sample;
  Grades grades;
  RowNumber first_row;
  std::uint32_t* notes;  // rows x kGroups, all 0 between surveys

  EVERYPAIR_DEVICE std::uint32_t* notes_of(RowNumber row) const {
    return notes + std::int64_t{row - first_row} * kGroups;
  }
};

// For small samples, and for limits that a product does not show. A warp takes a run of the sample for one row.
struct NotePairs {
  static constexpr std::int64_t kRun = 4 * kLanes;

  BitPairs pairs;
  Survey survey;
  std::uint32_t runs;

  EVERYPAIR_DEVICE void operator()(std::uint32_t task) const {
    const ColumnSample& sample = survey.sample;
    const RowNumber row = survey.first_row + task / runs;
    const std::int64_t first = task % runs * kRun;
    std::uint32_t best = 0;
    for (std::int64_t n = first + lane(); n < min(first + kRun, sample.size); n += kLanes) {
      const std::int64_t j = sample.column(n);
      const std::uint32_t grade = survey.grades.grade(pairs.scale.score(pairs.overlap(row, j)));
      const std::uint32_t note = Note::of(grade, n * sample.stretches / sample.size);
      if (note > best && pairs.has_sites(row, j)) best = note;
    }
    std::uint32_t* own = survey.notes_of(row) + lane();
    if (best > fresh_load(own)) atomicMax(own, best);
  }
};

// The visitor for a packed sample. A team's columns lie in one strand.
class NoteProducts {
 public:
  using Work = Survey;

  static constexpr bool kTakesProducts = true;

  template <int kWarps>
  struct Shared {
    std::uint32_t notes[kNarrowRows][4];
  };

  template <int kWarps>
  EVERYPAIR_DEVICE NoteProducts(const Survey& survey, Shared<kWarps>& shared, const Area& area)
      : survey_(survey),
        area_(area),
        notes_(shared.notes),
        threads_(kWarps * kLanes),
        strand_(area.first_column / kBlockColumns / static_cast<RowNumber>(survey.sample.stretches)),
        first_block_(strand_ * static_cast<RowNumber>(survey.sample.stretches)) {
    for (unsigned n = thread(); n < 4 * kNarrowRows; n += threads_) notes_[n / 4][n % 4] = 0;
    __syncthreads();
  }

  EVERYPAIR_DEVICE Limit limit(RowNumber /*i*/, RowNumber /*column*/) const { return kAllPass; }

  EVERYPAIR_DEVICE void take(const Products& products, NoTerms terms, Measure measure, const RowState* /*rows*/,
                             RowNumber top, RowNumber left) const {
    const int2 best = best_values(products, terms, Gate{}, Gate{});
    note(top + quad(), measure.depth - best.x, left);
    note(top + quad() + 8, measure.depth - best.y, left);
  }

  EVERYPAIR_DEVICE void take(const Products& products, Terms terms, Measure measure, const RowState* rows,
                             RowNumber top, RowNumber left) const {
    const int most[2] = {rows[quad()].base + measure.depth, rows[quad() + 8].base + measure.depth};
    if (measure.fraction_bits == 0) {
      const Gate gate{static_cast<float>(measure.factor)};
      const int2 best = best_values(products, terms, gate, gate);
      note(top + quad(), survey_.grades.grade(most[0] - best.x), left);
      note(top + quad() + 8, survey_.grades.grade(most[1] - best.y), left);
      return;
    }
    // The similarity is x / (1 - x), where x = |a & b| / (|a| + |b|).
    float best[2] = {0, 0};
#pragma unroll
    for (int octet = 0; octet < kOctets; ++octet) {
      const int2 term = terms.of_lane(octet);
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        const auto weights = static_cast<float>(most[n / 2] - (n % 2 == 0 ? term.x : term.y));
        best[n / 2] = fmaxf(best[n / 2], __fdividef(static_cast<float>(products.values[octet][n]), weights));
      }
    }
    // The allowance for rounding keeps equal rows at grade 0.
    const auto one = static_cast<float>(survey_.grades.grade(Score{1} << measure.fraction_bits));
    for (int half = 0; half < 2; ++half) {
      const float grade = one * (1 - 2 * best[half]) / (1 - best[half]);
      note(top + quad() + 8 * half, grade < one * 0x1p-20F ? 0 : __float2uint_ru(fminf(grade + 0.5F, one)), left);
    }
  }

  EVERYPAIR_DEVICE void finish() const {
    __syncthreads();
    for (unsigned n = thread(); n < 4 * area_.rows(); n += threads_) {
      const RowNumber row = area_.first_row + n / 4;
      atomicMax(survey_.notes_of(row) + 4 * strand_ + n % 4, notes_[row % kNarrowRows][n % 4]);
    }
  }

 private:
  EVERYPAIR_DEVICE void note(RowNumber row, std::uint32_t grade, RowNumber left) const {
    atomicMax(&notes_[row % kNarrowRows][place_in_quad()], Note::of(grade, left / kBlockColumns - first_block_));
  }

  const Survey& survey_;
  const Area& area_;
  std::uint32_t (*notes_)[4];
  unsigned threads_;
  RowNumber strand_;
  RowNumber first_block_;
};

// A warp turns a row's notes into its quest, and clears them.
struct GuessBounds {
  // With so many groups as good as the guess, a row has a great many ties.
  static constexpr int kCrowd = 28;

  BitPairs pairs;
  Survey survey;
  NeighbourLists lists;
  int hopeful;  // the rank of the note that is tried first, from 1
  int safe;     // and of the one that is tried next
  Quest* quests;
  NeighbourKey* fallbacks;
  bool leaves_out_crowds;

  EVERYPAIR_DEVICE void operator()(std::uint32_t n) const {
    const RowNumber row = survey.first_row + n;
    const std::uint32_t note = survey.notes_of(row)[lane()];
    survey.notes_of(row)[lane()] = 0;
    int rank = __popc(__match_any_sync(kAllLanes, note) & ((1U << lane()) - 1));
#pragma unroll
    for (int other = 0; other < kGroups; ++other) rank += __shfl_sync(kAllLanes, note, other) > note ? 1 : 0;
    // The best note may be of the row itself.
    if (!pairs.one_set || !survey.sample.has(row)) ++rank;

    const int guesser = __ffs(static_cast<int>(__ballot_sync(kAllLanes, rank == hopeful))) - 1;
    const std::uint32_t grade = Note::grade(__shfl_sync(kAllLanes, note, guesser));
    const int as_good = __popc(__ballot_sync(kAllLanes, Note::grade(note) <= grade));
    if (rank == safe) fallbacks[n] = hopeful < safe ? bound_of(note, kGroups) : kNoNeighbour;
    if (rank != hopeful) return;
    const bool crowded = leaves_out_crowds && as_good >= kCrowd && survey.grades.score(grade) <= pairs.max_score;
    // A note does not say where in its stretch the pair lies. The group's number stands in for that.
    const NeighbourKey guess = bound_of(note, hopeful < safe ? lane() + 1 : kGroups);
    quests[n] = {min(guess, lists.keys[row * lists.k]), crowded ? Quest::kLeftOut : 0};
  }

  // Ties pass up to so many 32nds into the note's stretch.
  EVERYPAIR_DEVICE NeighbourKey bound_of(std::uint32_t note, int share) const {
    if (note == 0) return kNoNeighbour;
    const ColumnSample& sample = survey.sample;
    const std::int64_t end = Note::stretch(note) * kGroups + share;
    return pairs.scale.key(survey.grades.score(Note::grade(note)), 0) + sample.first_column +
           pieces_of(end * sample.columns, kGroups * sample.stretches);
  }
};

}  // namespace everypair::detail::tensor
