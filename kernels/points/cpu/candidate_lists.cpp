// Keeps the lists of candidates on a CPU. They lie beyond its own caches, and no comparison among them is predictable,
// so lines are fetched ahead and nothing branches on a cost.
#include "everypair/kernels/points/candidate_lists.hpp"

#include <algorithm>
#include <utility>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"

namespace everypair::detail::points {
namespace {

constexpr std::int64_t kRun = 256;

// An atomic addition waits for every earlier store, so all slots are taken before any is filled.
void append_run(const AppendCandidates& pass, Survivor* survivors, std::int64_t count) {
  struct Offer {
    Candidate candidate;
    std::uint32_t row;
    int survivor;
    std::uint32_t use;
  };
  const CandidateLists lists = pass.lists;
  Offer offers[2 * kRun];
  int offered = 0;
  for (int n = 0; n < count; ++n) {
    const auto [row, column, product, use] = survivors[n];
    survivors[n].use = Survivor::kNone;
    if (pass.leaves_out(row, column)) continue;
    const float least = pass.least_cost(row, column, product);
    offers[offered] = {{least, column}, row, n, Survivor::kForRow};
    offered += least > lists.thresholds[row] ? 0 : 1;
    if (use != Survivor::kForBoth) continue;
    offers[offered] = {{least, row}, column, n, Survivor::kForColumn};
    offered += least > lists.thresholds[column] ? 0 : 1;
  }
  Candidate* places[2 * kRun];
  for (int n = 0; n < offered; ++n) {
    const std::uint32_t slot = Kokkos::atomic_fetch_add(lists.counts + offers[n].row, std::uint32_t{1});
    places[n] = slot < lists.capacity ? &lists.entry(offers[n].row, slot) : nullptr;
    __builtin_prefetch(places[n], 1);
  }
  for (int n = 0; n < offered; ++n) {
    if (places[n] != nullptr) {
      *places[n] = offers[n].candidate;
    } else {
      survivors[offers[n].survivor].use |= offers[n].use;
    }
  }
}

using Floats = Lanes<float>;

// All lanes of `low` but its first, and then the first of `high`.
template <std::size_t... kLane>
EVERYPAIR_FUNCTION Floats shifted_down(Floats low, Floats high, std::index_sequence<kLane...> /*lanes*/) {
  return Floats(__builtin_shufflevector(low.vector, high.vector, (kLane + 1)...));
}

// Offers a row's new candidates to its heap, which it keeps in descending order in kVectors registers.
template <int kVectors>
void rank_in_registers(const TightenThresholds& pass, std::int64_t row) {
  const CandidateLists& lists = pass.lists;
  const auto count = static_cast<std::uint32_t>(lesser(lists.counts[row], lists.capacity));
  float padded[kVectors * Floats::kCount];
  std::ranges::fill(padded, -HUGE_VALF);
  std::copy_n(&lists.heap(row, 0), lists.k, padded);
  Floats held[kVectors + 1];
  for (int v = 0; v < kVectors; ++v) held[v] = Floats::load(padded + v * Floats::kCount);
  held[kVectors] = -HUGE_VALF;

  const double width = pass.width_of(row);
  for (std::uint32_t slot = std::exchange(lists.ranked[row], count); slot < count; ++slot) {
    const auto [least, column] = lists.entry(row, slot);
    const Floats most = pass.most_cost(width, least, column);  // NaN changes nothing
    EVERYPAIR_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      const Floats next = shifted_down(held[v], held[v + 1], std::make_index_sequence<Floats::kCount>());
      held[v] = math::max(next, math::min(held[v], most));
    }
  }
  for (int v = 0; v < kVectors; ++v) held[v].store(padded + v * Floats::kCount);
  std::copy_n(padded, lists.k, &lists.heap(row, 0));
}

}  // namespace

void append_on_cpu(const Device& device, const AppendCandidates& pass) {
  const Survivors& survivors = pass.survivors;
  const std::int64_t runs = ceil_div(survivors.longest, kRun);
  on_threads(device, "points::append_candidates", survivors.segments * runs, [&](const auto& next) {
    for (std::int64_t n = next(); n < survivors.segments * runs; n = next()) {
      const std::int64_t first = n % runs * kRun;
      append_run(pass, survivors.entries + n / runs * survivors.capacity + first,
                 lesser(kRun, survivors.count(n / runs) - first));
    }
  });
}

void tighten_on_cpu(const Device& device, const TightenThresholds& pass) {
  constexpr std::int64_t kAhead = 4;
  constexpr std::int64_t kInLine = 64 / sizeof(Candidate);
  const CandidateLists& lists = pass.lists;
  on_threads(device, "points::tighten", ceil_div(lists.rows, kRun), [&](const auto& next) {
    for (std::int64_t first = next() * kRun; first < lists.rows; first = next() * kRun) {
      const std::int64_t end = lesser(first + kRun, lists.rows);
      for (std::int64_t row = first; row < end; ++row) {
        if (const std::int64_t later = row + kAhead; later < end) {
          const std::int64_t count = lesser(lists.counts[later], lists.capacity);
          for (std::int64_t slot = 0; slot < count; slot += kInLine) __builtin_prefetch(&lists.entry(later, slot), 1);
          if (pass.exact.keys != nullptr) __builtin_prefetch(pass.exact.list(pass.pairs.queries.row_at(later)));
        }
        if (lists.k <= Floats::kCount) {
          rank_in_registers<1>(pass, row);
        } else if (lists.k <= 4 * Floats::kCount) {
          rank_in_registers<4>(pass, row);
        }
        pass(row);
      }
    }
  });
}

}  // namespace everypair::detail::points
