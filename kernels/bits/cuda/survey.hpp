// Guesses each row's bound from a sample of the columns. The sample falls into 32 groups, and a row notes its nearest
// pair in each, which takes no hits. The n-th best of those notes lets a known share of all columns pass, whatever the
// distances are like. A wrong guess costs time and never changes a result.
#pragma once
#include "everypair/kernels/bits/cuda/narrow_core.hpp"
#include "everypair/kernels/bits/cuda/pools.hpp"

namespace everypair::detail::tensor {

inline constexpr int kGroups = kLanes;

// A score rounded up to 16 bits, as a float would be. Distances of up to 8,192 are their own grades.
struct Grades {
  static constexpr int kMantissaBits = 12;
  static constexpr int kMostFractionBits = 22;

  int shift;  // leaves a score below 2^23

  static Grades of(const BitPairs& pairs) { return {std::max(pairs.scale.fraction_bits() - kMostFractionBits, 0)}; }

  EVERYPAIR_FUNCTION static std::uint32_t of_shifted(std::uint32_t score) {
    const std::uint32_t excess = Kokkos::bit_width(score >> (kMantissaBits + 1));
    return (excess << kMantissaBits) + ((score + (1U << excess) - 1) >> excess);
  }
  EVERYPAIR_FUNCTION std::uint32_t grade(Score score) const {
    return of_shifted(static_cast<std::uint32_t>((score + (Score{1} << shift) - 1) >> shift));
  }
  EVERYPAIR_DEVICE Score score(std::uint32_t grade) const {
    const std::uint32_t excess = max(grade >> kMantissaBits, 1U) - 1;
    return Score{grade - (excess << kMantissaBits)} << (excess + shift);
  }
};

// A pair's grade and the stretch of columns that it lies in. Greater is nearer, and 0 is no pair. A note does not say
// where in its stretch the pair lies; the number of its group, in the lowest bits, can stand in for that.
struct Note {
  static constexpr std::uint32_t kStretches = 1024;
  static constexpr std::uint32_t kPlaces = kStretches * kGroups;

  EVERYPAIR_DEVICE static std::uint32_t of(std::uint32_t grade, std::uint32_t stretch) {
    return ~(grade * kPlaces + stretch * kGroups);
  }
  EVERYPAIR_DEVICE static std::uint32_t in_group(std::uint32_t note, int group) { return note == 0 ? 0 : note - group; }
  EVERYPAIR_DEVICE static std::uint32_t grade(std::uint32_t note) { return ~note / kPlaces; }
  EVERYPAIR_DEVICE static std::uint32_t place(std::uint32_t note) { return ~note % kPlaces; }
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
      note(top + quad(), Grades::of_shifted(most[0] - best.x), left);
      note(top + quad() + 8, Grades::of_shifted(most[1] - best.y), left);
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
    // Rounding may hide a little, but must not lift equal rows above grade 0.
    const auto one = static_cast<float>(1U << (measure.fraction_bits - survey_.grades.shift));
    for (int half = 0; half < 2; ++half) {
      const float apart = (1 - 2 * best[half]) / (1 - best[half]);
      const std::uint32_t score = apart < 0x1p-20F ? 0 : __float2uint_ru(one * fminf(apart + 0x1p-20F, 1));
      note(top + quad() + 8 * half, Grades::of_shifted(score), left);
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

// Turns a row's notes into its quest, and clears them.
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

  __device__ void operator()(std::int64_t n) const {
    const RowNumber row = survey.first_row + n;
    std::uint32_t notes[kGroups];
    auto* fours = reinterpret_cast<uint4*>(survey.notes_of(row));
#pragma unroll
    for (int first = 0; first < kGroups; first += 4) {
      const uint4 four = fours[first / 4];
      const std::uint32_t read[4] = {four.x, four.y, four.z, four.w};
      for (int next = 0; next < 4; ++next) notes[first + next] = Note::in_group(read[next], first + next);
    }
    for (int four = 0; four < kGroups / 4; ++four) fours[four] = {};
    sort_falling(notes);

    // The best note may be of the row itself.
    const int skipped = pairs.one_set && survey.sample.has(row) ? 1 : 0;
    const std::uint32_t first_try = at(notes, skipped + hopeful - 1);
    const std::uint32_t grade = Note::grade(first_try);
    const bool crowded =
        leaves_out_crowds && Note::grade(notes[kCrowd - 1]) == grade && survey.grades.score(grade) <= pairs.max_score;
    const bool has_fallback = hopeful < safe;
    quests[n] = {min(bound_of(first_try, !has_fallback), lists.keys[row * lists.k]), crowded ? Quest::kLeftOut : 0};
    fallbacks[n] = has_fallback ? bound_of(at(notes, skipped + safe - 1), true) : kNoNeighbour;
  }

  // Ties pass up to the note's place, or to be sure through its whole stretch.
  EVERYPAIR_DEVICE NeighbourKey bound_of(std::uint32_t note, bool sure) const {
    if (note == 0) return kNoNeighbour;
    const ColumnSample& sample = survey.sample;
    const std::int64_t places = (Note::place(note) | (sure ? kGroups - 1 : 0)) + 1;
    return pairs.scale.key(survey.grades.score(Note::grade(note)), 0) + sample.first_column +
           pieces_of(places * sample.columns, kGroups * sample.stretches);
  }

  // These two keep the notes in registers.
  EVERYPAIR_DEVICE static void sort_falling(std::uint32_t (&notes)[kGroups]) {
    constexpr int kLevels = 5;
#pragma unroll
    for (int level = 0; level < kLevels; ++level) {
#pragma unroll
      for (int step = 0; step < kLevels; ++step) {
#pragma unroll
        for (int front = 0; front < kGroups; ++front) {
          const int back = front ^ (step == 0 ? (2 << level) - 1 : 1 << level >> step);
          if (back <= front) continue;
          const std::uint32_t lesser = min(notes[front], notes[back]);
          notes[front] = max(notes[front], notes[back]);
          notes[back] = lesser;
        }
      }
    }
  }

  EVERYPAIR_DEVICE static std::uint32_t at(const std::uint32_t (&notes)[kGroups], int place) {
    std::uint32_t note = 0;
#pragma unroll
    for (int other = 0; other < kGroups; ++other) note |= other == place ? notes[other] : 0;
    return note;
  }
};

}  // namespace everypair::detail::tensor
