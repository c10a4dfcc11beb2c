// Estimates each row's threshold from a sample of the columns. The sample falls into 32 groups, and a row records its
// nearest pair in each, which needs no buffer. The n-th nearest of those lets a known share of all columns pass,
// whatever the distances are like. A wrong estimate costs time and never changes a result.
#pragma once
#include "everypair/kernels/bits/cuda/candidate_buffers.hpp"
#include "everypair/kernels/bits/cuda/narrow_core.hpp"

namespace everypair::detail::tensor {

inline constexpr int kGroups = kLanes;

// A score rounded up to 16 bits, as a float would be. Distances of up to 8,192 stay as they are.
struct CoarseScores {
  static constexpr int kMantissaBits = 12;
  static constexpr int kMostFractionBits = 22;

  int shift;  // leaves a score below 2^23

  static CoarseScores of(const BitPairs& pairs) {
    return {std::max(pairs.scale.fraction_bits() - kMostFractionBits, 0)};
  }

  EVERYPAIR_FUNCTION static std::uint32_t of_shifted(std::uint32_t score) {
    const std::uint32_t excess = Kokkos::bit_width(score >> (kMantissaBits + 1));
    return (excess << kMantissaBits) + ((score + (1U << excess) - 1) >> excess);
  }
  EVERYPAIR_FUNCTION std::uint32_t coarse(Score score) const {
    return of_shifted(static_cast<std::uint32_t>((score + (Score{1} << shift) - 1) >> shift));
  }
  EVERYPAIR_DEVICE Score score(std::uint32_t coarse) const {
    const std::uint32_t excess = max(coarse >> kMantissaBits, 1U) - 1;
    return Score{coarse - (excess << kMantissaBits)} << (excess + shift);
  }
};

// A pair's coarse score and the stretch of columns that it lies in, as one word. Greater is nearer, and 0 is no pair.
// It does not say where in its stretch the pair lies; the number of its group, in the lowest bits, can stand in for
// that.
struct SampledPair {
  static constexpr std::uint32_t kStretches = 1024;
  static constexpr std::uint32_t kPlaces = kStretches * kGroups;

  EVERYPAIR_DEVICE static std::uint32_t of(std::uint32_t coarse, std::uint32_t stretch) {
    return ~(coarse * kPlaces + stretch * kGroups);
  }
  EVERYPAIR_DEVICE static std::uint32_t in_group(std::uint32_t sampled, int group) {
    return sampled == 0 ? 0 : sampled - group;
  }
  EVERYPAIR_DEVICE static std::uint32_t coarse(std::uint32_t sampled) { return ~sampled / kPlaces; }
  EVERYPAIR_DEVICE static std::uint32_t place(std::uint32_t sampled) { return ~sampled % kPlaces; }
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
           column(ceil_div((j - first_column) * size, columns)) == j;
  }

  // The column at each place of the packed sample; see Scanner::pack.
  EVERYPAIR_DEVICE std::int64_t operator()(std::int64_t place) const {
    const std::int64_t strand = size / kStrands;
    return column(place % strand * kStrands + place / strand);
  }
};

struct Sampling {
  ColumnSample sample;
  CoarseScores coarse_scores;
  RowNumber first_row;
  std::uint32_t* nearest;  // rows x kGroups, all 0 between samplings

  EVERYPAIR_DEVICE std::uint32_t* nearest_of(RowNumber row) const {
    return nearest + std::int64_t{row - first_row} * kGroups;
  }
};

// For small samples, and wherever the products do not suffice. A warp takes a run of the sample for one row.
struct SamplePairs {
  static constexpr std::int64_t kRun = 4 * kLanes;

  BitPairs pairs;
  Sampling sampling;
  std::uint32_t runs;

  EVERYPAIR_DEVICE void operator()(std::uint32_t task) const {
    const ColumnSample& sample = sampling.sample;
    const RowNumber row = sampling.first_row + task / runs;
    const std::int64_t first = task % runs * kRun;
    std::uint32_t best = 0;
    for (std::int64_t n = first + lane(); n < min(first + kRun, sample.size); n += kLanes) {
      const std::int64_t j = sample.column(n);
      const std::uint32_t coarse = sampling.coarse_scores.coarse(pairs.score(row, pairs.overlap(row, j)));
      const std::uint32_t sampled = SampledPair::of(coarse, n * sample.stretches / sample.size);
      if (sampled > best && pairs.admits(row, j)) best = sampled;
    }
    std::uint32_t* own = sampling.nearest_of(row) + lane();
    if (best > fresh_load(own)) atomicMax(own, best);
  }
};

// The visitor for a packed sample, of distances or Tanimoto's similarities. A team's columns lie in one strand.
class SampleProducts {
 public:
  using Work = Sampling;

  static constexpr bool kTakesProducts = true;

  template <int kWarps>
  struct Shared {
    std::uint32_t nearest[kNarrowRows][4];
  };

  template <int kWarps>
  EVERYPAIR_DEVICE SampleProducts(const Sampling& sampling, Shared<kWarps>& shared, const Area& area)
      : sampling_(sampling),
        area_(area),
        nearest_(shared.nearest),
        threads_(kWarps * kLanes),
        strand_(area.first_column / kBlockColumns / static_cast<RowNumber>(sampling.sample.stretches)),
        first_block_(strand_ * static_cast<RowNumber>(sampling.sample.stretches)) {
    for (unsigned n = thread(); n < 4 * kNarrowRows; n += threads_) nearest_[n / 4][n % 4] = 0;
    __syncthreads();
  }

  EVERYPAIR_DEVICE Threshold threshold(RowNumber /*i*/, RowNumber /*column*/) const { return kAllPass; }

  EVERYPAIR_DEVICE void take(const Products& products, NoTerms terms, Measure measure, const RowState* /*rows*/,
                             RowNumber top, RowNumber left) const {
    const int2 best = best_values(products, terms, ProductTest{}, ProductTest{});
    record(top + quad(), measure.depth - best.x, left);
    record(top + quad() + 8, measure.depth - best.y, left);
  }

  EVERYPAIR_DEVICE void take(const Products& products, Terms terms, Measure measure, const RowState* rows,
                             RowNumber top, RowNumber left) const {
    const int most[2] = {rows[quad()].base + measure.depth, rows[quad() + 8].base + measure.depth};
    if (measure.fraction_bits == 0) {
      const ProductTest test{static_cast<float>(measure.factor)};
      const int2 best = best_values(products, terms, test, test);
      record(top + quad(), CoarseScores::of_shifted(most[0] - best.x), left);
      record(top + quad() + 8, CoarseScores::of_shifted(most[1] - best.y), left);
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
    // Rounding may hide a little, but must not lift equal rows above a score of 0.
    const auto one = static_cast<float>(1U << (measure.fraction_bits - sampling_.coarse_scores.shift));
    for (int half = 0; half < 2; ++half) {
      const float apart = (1 - 2 * best[half]) / (1 - best[half]);
      const std::uint32_t score = apart < 0x1p-20F ? 0 : __float2uint_ru(one * fminf(apart + 0x1p-20F, 1));
      record(top + quad() + 8 * half, CoarseScores::of_shifted(score), left);
    }
  }

  EVERYPAIR_DEVICE void finish() const {
    __syncthreads();
    for (unsigned n = thread(); n < 4 * area_.rows(); n += threads_) {
      const RowNumber row = area_.first_row + n / 4;
      atomicMax(sampling_.nearest_of(row) + 4 * strand_ + n % 4, nearest_[row % kNarrowRows][n % 4]);
    }
  }

 private:
  EVERYPAIR_DEVICE void record(RowNumber row, std::uint32_t coarse, RowNumber left) const {
    atomicMax(&nearest_[row % kNarrowRows][place_in_quad()],
              SampledPair::of(coarse, left / kBlockColumns - first_block_));
  }

  const Sampling& sampling_;
  const Area& area_;
  std::uint32_t (*nearest_)[4];
  unsigned threads_;
  RowNumber strand_;
  RowNumber first_block_;
};

// Estimates a row's K-th distance from its sampled pairs, to use as its threshold, and clears them.
struct EstimateThresholds {
  // With so many groups as good as the estimate, a row has a great many ties.
  static constexpr int kManyTies = 28;

  BitPairs pairs;
  Sampling sampling;
  PackedLists lists;
  int tight;  // the rank of the sampled pair that is tried first, from 1
  int safe;   // and of the one that is tried next
  RowSearch* searches;
  NeighbourKey* fallbacks;
  bool leaves_out_tied_rows;  // from the first pass

  __device__ void operator()(std::int64_t n) const {
    const RowNumber row = sampling.first_row + n;
    std::uint32_t nearest[kGroups];
    auto* fours = reinterpret_cast<uint4*>(sampling.nearest_of(row));
#pragma unroll
    for (int first = 0; first < kGroups; first += 4) {
      const uint4 four = fours[first / 4];
      const std::uint32_t read[4] = {four.x, four.y, four.z, four.w};
      for (int next = 0; next < 4; ++next) nearest[first + next] = SampledPair::in_group(read[next], first + next);
    }
    for (int four = 0; four < kGroups / 4; ++four) fours[four] = {};
    sort_descending(nearest);

    // The nearest may be the row itself.
    const int skipped = pairs.one_set && sampling.sample.has(row) ? 1 : 0;
    const std::uint32_t first_try = at(nearest, skipped + tight - 1);
    const std::uint32_t coarse = SampledPair::coarse(first_try);
    const bool tied = leaves_out_tied_rows && SampledPair::coarse(nearest[kManyTies - 1]) == coarse &&
                      sampling.coarse_scores.score(coarse) <= pairs.max_score;
    const bool has_fallback = tight < safe;
    searches[n] = {min(threshold_of(first_try, !has_fallback), lists.keys[row * lists.k]),
                   tied ? RowSearch::kLeftOut : 0};
    fallbacks[n] = has_fallback ? threshold_of(at(nearest, skipped + safe - 1), true) : kNoNeighbour;
  }

  // Ties pass up to the sampled pair's place, or to be sure through its whole stretch.
  EVERYPAIR_DEVICE NeighbourKey threshold_of(std::uint32_t sampled, bool sure) const {
    if (sampled == 0) return kNoNeighbour;
    const ColumnSample& sample = sampling.sample;
    const std::int64_t places = (SampledPair::place(sampled) | (sure ? kGroups - 1 : 0)) + 1;
    return lists.form.key(sampling.coarse_scores.score(SampledPair::coarse(sampled)), 0) + sample.first_column +
           ceil_div(places * sample.columns, kGroups * sample.stretches);
  }

  // These two keep the sampled pairs in registers.
  EVERYPAIR_DEVICE static void sort_descending(std::uint32_t (&nearest)[kGroups]) {
    constexpr int kLevels = 5;
#pragma unroll
    for (int level = 0; level < kLevels; ++level) {
#pragma unroll
      for (int step = 0; step < kLevels; ++step) {
#pragma unroll
        for (int front = 0; front < kGroups; ++front) {
          const int back = front ^ (step == 0 ? (2 << level) - 1 : 1 << level >> step);
          if (back <= front) continue;
          const std::uint32_t lesser = min(nearest[front], nearest[back]);
          nearest[front] = max(nearest[front], nearest[back]);
          nearest[back] = lesser;
        }
      }
    }
  }

  EVERYPAIR_DEVICE static std::uint32_t at(const std::uint32_t (&nearest)[kGroups], int place) {
    std::uint32_t sampled = 0;
#pragma unroll
    for (int other = 0; other < kGroups; ++other) sampled |= other == place ? nearest[other] : 0;
    return sampled;
  }
};

}  // namespace everypair::detail::tensor
