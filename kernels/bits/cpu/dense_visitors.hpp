// What becomes of the distances where every pair counts. Each thread has a visitor of its own.
#pragma once
#include <utility>
#include <vector>

#include "everypair/kernels/bits/cpu/scan.hpp"
#include "everypair/kernels/reducers/reducer.hpp"

namespace everypair::detail::cpu_bits {

// Bounded by the processor's stores, one for each increment. With few bins, a table of bins x bins therefore takes two
// pairs at a time. The counts reach the shared bins when the visitor ends its life.
template <class Distance>
class HistogramVisitor {
 public:
  HistogramVisitor(const BitPairs& pairs, const HistogramBins& bins)
      : pairs_(pairs),
        bins_(bins),
        singles_(bins.bins),
        doubles_(bins.bins <= kMostForDoubles ? bins.bins * bins.bins : 0) {}
  HistogramVisitor(const HistogramVisitor&) = delete;
  HistogramVisitor& operator=(const HistogramVisitor&) = delete;

  ~HistogramVisitor() {
    empty_doubles();
    for (std::int64_t bin = 0; bin < bins_.bins; ++bin) {
      if (singles_[bin] != 0) Kokkos::atomic_add(bins_.counts + bin, singles_[bin]);
    }
  }

  void begin(const Patch& /*piece*/) {}
  void end() {}

  void visit(const Run<Distance>& run) {
    if (run.weights == nullptr) return count(run, run.distances);
    PerColumn<std::int32_t> bins;
    with_similarity(pairs_.metric, pairs_.tversky, [&](auto similarity) { find_bins(similarity, run, bins); });
    count(run, bins);
  }

 protected:
  void add(std::int64_t bin, std::uint64_t pairs) { singles_[bin] += pairs; }

 private:
  static constexpr std::int64_t kMostForDoubles = 257;

  // As ScoreScale::bin. A quotient of integers below 2^53 cannot round up to a whole number.
  template <class Similarity>
  void find_bins(const Similarity& similarity, const Run<Distance>& run, PerColumn<std::int32_t>& bins) const {
    if (Similarity::kSquared || similarity.most_denominator(pairs_.width) > (std::int64_t{1} << 52) / bins_.bins) {
      for (int k = run.from; k < run.to; ++k) bins[k] = pairs_.bin(run.row, run.overlap(k), bins_.bins);
      return;
    }
    const auto bin_count = static_cast<double>(bins_.bins);
    const auto last = static_cast<std::int32_t>(bins_.bins - 1);
    const std::uint32_t a = run.weight;
    for (int k = 0; k < kBlock; ++k) {
      const std::uint32_t b = (*run.weights)[k];
      const std::uint32_t both = std::min((a + b - run.distances[k]) / 2, std::min(a, b));  // outside the run too
      const Fraction fraction = similarity.fraction({both, a - both, b - both});
      const auto above = static_cast<std::int32_t>(fraction.numerator);
      const auto below = static_cast<std::int32_t>(fraction.denominator);
      bins[k] = std::min(static_cast<std::int32_t>(above * bin_count / std::max(below, 1)), last);
    }
  }

  // Skipped pairs are counted with the rest, and taken off again.
  template <class Bin>
  void count(const Run<Distance>& run, const PerColumn<Bin>& bins) {
    count(bins, run.from, run.to);
    if (!pairs_.skips.any) return;
    pairs_.skips.each_in_row(run.row, run.first + run.from, run.first + run.to,
                             [&](RowNumber j) { --singles_[bins[j - run.first]]; });
  }

  void empty_doubles() {
    for (std::size_t place = 0; place < doubles_.size(); ++place) {
      const std::uint32_t both = std::exchange(doubles_[place], 0);
      if (both == 0) continue;
      singles_[place / bins_.bins] += both;
      singles_[place % bins_.bins] += both;
    }
    runs_ = 0;
  }

  template <class Bin>
  void count(const PerColumn<Bin>& bins, int from, int to) {
    if (doubles_.empty() || to - from < kBlock) {
      std::uint64_t* const singles = singles_.data();
      for (int k = from; k < to; ++k) ++singles[bins[k]];
      return;
    }
    constexpr int kHalf = kBlock / 2;
    using Place = std::conditional_t<sizeof(Bin) == 1, std::uint16_t, std::uint32_t>;
    std::array<Place, kHalf> places;
    for (int k = 0; k < kHalf; ++k) places[k] = bins[k] * static_cast<Place>(bins_.bins) + bins[kHalf + k];
    std::uint32_t* const doubles = doubles_.data();
#pragma GCC unroll 16
    for (const Place place : places) ++doubles[place];
    if (++runs_ == UINT32_MAX / kHalf) empty_doubles();
  }

  const BitPairs& pairs_;
  HistogramBins bins_;
  std::vector<std::uint64_t> singles_;
  std::vector<std::uint32_t> doubles_;
  std::uint32_t runs_ = 0;  // in `doubles_`
};

template <class Distance>
class MatrixVisitor {
 public:
  MatrixVisitor(const BitPairs& /*pairs*/, const DenseValues& out) : out_(out) {}

  void begin(const Patch& /*piece*/) {}
  void end() {}

  void visit(const Run<Distance>& run) const {
    switch (out_.bytes) {
      case 1: return store<std::uint8_t>(run);
      case 2: return store<std::uint16_t>(run);
      default: return store<std::uint32_t>(run);
    }
  }

 private:
  template <class Value>
  void store(const Run<Distance>& run) const {
    const std::int64_t place =
        out_.patch.pairs_before(run.row) + run.first + run.from - out_.patch.first_column_of(run.row);
    Value* __restrict const values = static_cast<Value*>(out_.values) + place;
    if (run.to - run.from < kBlock) {
      std::copy(run.distances.begin() + run.from, run.distances.begin() + run.to, values);
      return;
    }
    // Too many rows are written at once for the hardware to foresee them.
    for (std::size_t byte = 0; byte < kBlock * sizeof(Value); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(values + kBlock) + byte, 1, 2);
    }
    for (int k = 0; k < kBlock; ++k) values[k] = static_cast<Value>(run.distances[k]);
  }

  DenseValues out_;
};

}  // namespace everypair::detail::cpu_bits
