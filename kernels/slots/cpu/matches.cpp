// Every pair of a block, with a column to a lane, blocked for the registers and caches as a matrix product is. Bound by
// two vector operations a slot, in lanes as narrow as the values allow. Sparse counts meet only the slots that they
// fill.
#include "everypair/kernels/slots/cpu/matches.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/bits/cpu/planes.hpp"

namespace everypair::detail {
namespace {

using points::kBlockColumns;
using points::kBlockRows;

constexpr int kSlotVectorBytes = sizeof(cpu_bits::Plane);
constexpr int kSlotPanelVectors = kPanelBytes / kSlotVectorBytes;
constexpr int kSlotRowsAtOnce = 8 / kSlotPanelVectors;  // so that the sums take eight registers
constexpr int kSlotDepth = 128;                         // a byte counts so far, and so much of a panel stays in cache

// Counts the matches of a block into rows of kBlockColumns. One for each thread.
template <class T>
class MatchCounter {
 public:
  MatchCounter(const SlotPairs& pairs, std::uint32_t* matches) : pairs_(pairs), matches_(matches) {}

  // The block starts at a panel.
  void count(const Patch& block) {
    block_ = block;
    std::fill_n(matches_, ceil_div(height(), kSlotRowsAtOnce) * kSlotRowsAtOnce * kBlockColumns, 0);
    if (pairs_.metric != Metric::minmax) return count_densely<false>();
    list_filled_slots() ? count_sparsely() : count_densely<true>();
  }

 private:
  using Vector __attribute__((vector_size(kSlotVectorBytes))) = T;

  // A slot is repeated to fill one, since a processor broadcasts four bytes in the load itself.
  using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  using Words __attribute__((vector_size(kSlotVectorBytes))) = Word;

  static constexpr int kWidth = kPanelBytes / sizeof(T);
  static constexpr int kLanes = kSlotVectorBytes / sizeof(T);

  struct FilledSlot {
    std::uint32_t slot;
    Word count;
  };

  int height() const { return static_cast<int>(block_.end_row - block_.first_row); }
  const T* row_at(int row) const {
    return static_cast<const T*>(pairs_.rows) + (block_.first_row + row) * pairs_.slots;
  }
  static Word repeated(T value) { return value * (~Word{0} / static_cast<T>(~T{0})); }

  template <bool kOfCounts>
  EVERYPAIR_FUNCTION static void add(Word word, const T* panel, Vector (&sums)[kSlotPanelVectors]) {
    const auto a = reinterpret_cast<Vector>(Words{} + word);
#pragma GCC unroll 8
    for (int v = 0; v < kSlotPanelVectors; ++v) {
      Vector b;
      std::memcpy(&b, panel + v * kLanes, sizeof b);
      if constexpr (kOfCounts) {
        sums[v] += a < b ? a : b;
      } else if constexpr (kSlotVectorBytes == 64) {
        sums[v] = a == b ? sums[v] + 1 : sums[v];
      } else {
        sums[v] -= reinterpret_cast<Vector>(a == b);
      }
    }
  }

  EVERYPAIR_FUNCTION static void widen(const Vector (&sums)[kSlotPanelVectors], std::uint32_t* matches) {
    T lanes[kWidth];
#pragma GCC unroll 8
    for (int v = 0; v < kSlotPanelVectors; ++v) {
      const Vector sum = sums[v];
      std::memcpy(lanes + v * kLanes, &sum, sizeof sum);
    }
#pragma omp simd
    for (int lane = 0; lane < kWidth; ++lane) matches[lane] += static_cast<std::uint32_t>(lanes[lane]);
  }

  template <bool kOfCounts, int kRows>
  __attribute__((noinline)) static void add_rows(const Word* rows, const T* panel, int depth, std::uint32_t* matches) {
    Vector sums[kRows][kSlotPanelVectors] = {};
    for (int slot = 0; slot < depth; ++slot) {
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row)
        add<kOfCounts>(rows[row * kSlotDepth + slot], panel + slot * kWidth, sums[row]);
    }
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) widen(sums[row], matches + row * kBlockColumns);
  }

  template <bool kOfCounts>
  void count_densely() {
    for (std::int64_t first = 0; first < pairs_.slots; first += kSlotDepth) {
      const auto depth = static_cast<int>(std::min<std::int64_t>(kSlotDepth, pairs_.slots - first));
      for (int row = 0; row < height(); ++row) {
        std::transform(row_at(row) + first, row_at(row) + first + depth, &words_[row * kSlotDepth], repeated);
      }
      for (std::int64_t left = block_.first_column; left < block_.end_column; left += kWidth) {
        const T* const panel = pairs_.column<T>(left) + first * kWidth;
        std::uint32_t* const out = matches_ + (left - block_.first_column);
        for (int row = 0; row < height(); row += kSlotRowsAtOnce) {
          add_rows<kOfCounts, kSlotRowsAtOnce>(&words_[row * kSlotDepth], panel, depth, out + row * kBlockColumns);
        }
      }
    }
  }

  // False where more than a quarter are filled.
  bool list_filled_slots() {
    constexpr int kInWord = 8 / sizeof(T);
    const std::int64_t most = height() * pairs_.slots / 4;
    filled_.resize(std::min(most, kMostFilled) + pairs_.slots);
    std::int64_t size = 0;
    for (int row = 0; row < height(); ++row) {
      const T* const counts = row_at(row);
      const auto list = [&](std::int64_t slot) {
        filled_[size] = {static_cast<std::uint32_t>(slot), repeated(counts[slot])};
        size += counts[slot] != 0 ? 1 : 0;
      };
      std::int64_t slot = 0;
      for (; slot + kInWord <= pairs_.slots; slot += kInWord) {
        std::uint64_t word = 0;
        std::memcpy(&word, counts + slot, sizeof word);
        for (int k = 0; word != 0 && k < kInWord; ++k) list(slot + k);
      }
      for (; slot < pairs_.slots; ++slot) list(slot);
      if (size > std::min(most, kMostFilled)) return false;
      starts_[row + 1] = size;
    }
    return true;
  }

  void count_sparsely() {
    for (std::int64_t left = block_.first_column; left < block_.end_column; left += kWidth) {
      const T* const panel = pairs_.column<T>(left);
      for (int row = 0; row < height(); ++row) {
        Vector sums[kSlotPanelVectors] = {};
        for (std::int64_t n = starts_[row]; n < starts_[row + 1]; ++n) {
          add<true>(filled_[n].count, panel + std::int64_t{filled_[n].slot} * kWidth, sums);
        }
        widen(sums, matches_ + row * kBlockColumns + (left - block_.first_column));
      }
    }
  }

  static constexpr std::int64_t kMostFilled = 1 << 16;

  const SlotPairs& pairs_;
  std::uint32_t* matches_;
  Patch block_;
  std::vector<Word> words_ = std::vector<Word>(kBlockRows * kSlotDepth);
  std::vector<FilledSlot> filled_;
  std::array<std::int64_t, kBlockRows + 1> starts_{};  // of each row's filled slots
};

// Hands a block's matches to the reducer. One for each thread.
class MatchHandler {
 public:
  explicit MatchHandler(const SlotPass& pass) : pass_(pass) {
    const auto* const bins = std::get_if<HistogramBins>(&pass.reducer);
    if (bins != nullptr && bins->bins <= kMostOwnBins) bins_.resize(bins->bins);
  }

  std::uint32_t* matches() const { return matches_.data_if<std::uint32_t>(); }

  bool overflowed() const {
    const auto* const hits = std::get_if<Hits>(&pass_.reducer);
    const auto* const best = std::get_if<BestPairs>(&pass_.reducer);
    return (hits != nullptr && hits->overflowed()) || (best != nullptr && best->overflowed());
  }

  // The matches of each row start at the column `left`.
  __attribute__((noinline)) void take(const Patch& block, std::int64_t left) {
    const SlotPairs pairs = pass_.pairs;
    const auto each_run = [&](const auto& action) {
      for (std::int64_t i = block.first_row; i < block.end_row && block.first_column_of(i) < block.end_column; ++i) {
        const std::int64_t first = block.first_column_of(i);
        action(MatchRun{static_cast<RowNumber>(i), static_cast<RowNumber>(first),
                        static_cast<RowNumber>(block.end_column),
                        matches() + (i - block.first_row) * kBlockColumns + (first - left)});
      }
    };
    if (!bins_.empty()) {
      return each_run([&](const MatchRun& run) {
        each_bin(pairs, std::ssize(bins_), run, [&](std::int64_t bin) { ++bins_[bin]; });
      });
    }
    std::visit([&](auto target) { each_run([&](const MatchRun& run) { hand_on(pairs, target, run); }); },
               pass_.reducer);
  }

  void finish() const {
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin] > 0) Kokkos::atomic_add(std::get<HistogramBins>(pass_.reducer).counts + bin, bins_[bin]);
    }
  }

 private:
  static constexpr std::int64_t kMostOwnBins = 1 << 16;

  const SlotPass& pass_;
  Array matches_{Type::u32, std::int64_t{kBlockRows} * kBlockColumns};
  std::vector<std::uint64_t> bins_;
};

}  // namespace

void meet_slots_on_cpu(const Device& device, const SlotPass& pass) {
  const std::int64_t count = pass.blocks.count();
  on_threads(device, "slots::matches", count, [&](const auto& next) {
    MatchHandler handler(pass);
    with_slot_type(pass.pairs.type, [&]<class T>(T) {
      MatchCounter<T> counter(pass.pairs, handler.matches());
      for (std::int64_t n = next(); n < count && !handler.overflowed(); n = next()) {
        const Patch block = pass.blocks[n];
        if (points::is_empty(block)) continue;
        Patch whole_panels = block;
        whole_panels.first_column -= block.first_column % (kPanelBytes / static_cast<int>(sizeof(T)));
        counter.count(whole_panels);
        handler.take(block, whole_panels.first_column);
      }
    });
    handler.finish();
  });
}

}  // namespace everypair::detail
