// What becomes of the distances where every pair counts. Each thread has a visitor of its own.
#pragma once
#include <utility>
#include <vector>

#include "everypair/kernels/bits/cpu/scan.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::cpu_bits {

// Bounded by the processor's stores, one for each increment. With few bins, a table of bins x bins therefore takes two
// pairs at a time. The counts reach the shared bins when the visitor ends its life.
template <class Distance>
class HistogramVisitor {
 public:
  explicit HistogramVisitor(const HistogramBins& bins)
      : bins_(bins), singles_(bins.bins), doubles_(bins.bins <= kMostForDoubles ? bins.bins * bins.bins : 0) {}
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
    if (run.weights == nullptr) return count(run.distances, run.from, run.to);
    // As tanimoto_bin. Both integers are far below 2^53, so the quotient cannot round up to a whole number.
    PerColumn<std::int32_t> bins;
    const auto bin_count = static_cast<double>(bins_.bins);
    for (int k = 0; k < kBlock; ++k) {
      const auto weights = static_cast<std::int32_t>(run.weight + (*run.weights)[k]);
      const std::int32_t distance = std::min(static_cast<std::int32_t>(run.distances[k]), weights);
      const auto bin = static_cast<std::int32_t>((weights - distance) * bin_count / std::max(weights + distance, 1));
      bins[k] = std::min(bin, static_cast<std::int32_t>(bins_.bins - 1));
    }
    count(bins, run.from, run.to);
  }

 protected:
  void add(std::int64_t bin, std::uint64_t pairs) { singles_[bin] += pairs; }

 private:
  static constexpr std::int64_t kMostForDoubles = 257;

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

  HistogramBins bins_;
  std::vector<std::uint64_t> singles_;
  std::vector<std::uint32_t> doubles_;
  std::uint32_t runs_ = 0;  // in `doubles_`
};

template <class Distance>
class MatrixVisitor {
 public:
  MatrixVisitor(const Patch& patch, const DenseDistances& out) : patch_(patch), out_(out) {}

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
    const std::int64_t place = patch_.pairs_before(run.row) + run.first + run.from - patch_.first_column_of(run.row);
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

  Patch patch_;
  DenseDistances out_;
};

}  // namespace everypair::detail::cpu_bits
