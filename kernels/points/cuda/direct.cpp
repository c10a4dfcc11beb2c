// Every pair of a strip, with two columns and all 16 rows to a thread. Bound by double-precision arithmetic.
#include "everypair/kernels/points/cuda/exact.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kDirectWarps = 4;
constexpr int kDirectThreads = kDirectWarps * kLanes;
constexpr int kStagedDepth = 16;
constexpr int kMostSharedBins = 1024;

struct StripMemory {
  // After the last dimension, the sums of each row.
  alignas(16) double columns[kStagedDepth][kBlockColumns + 2];
  alignas(16) double rows[kStagedDepth][kStripRows + 2];
  Key keys_to_beat[kStripRows];
  RowNumber i[kStripRows];
  RowNumber roots[kStripRows];  // of a forest
  RowNumber j[kBlockColumns];
  std::uint32_t bins[kMostSharedBins];
};
static_assert(kStagedDepth == kStripRows && 2 * kDirectThreads == kBlockColumns);

struct DirectStrip {
  DirectPass pass;

  EVERYPAIR_DEVICE void operator()(std::uint32_t team) const {
    __shared__ StripMemory memory;
    const Pairs& pairs = pass.pairs;
    const Patch strip = pass.blocks.strip<kStripRows>(pass.strips != nullptr ? pass.strips[team] : team);
    if (is_empty(strip) || __syncthreads_or(pass.reducer.overflowed()) != 0) return;
    if (thread() < kStripRows) {
      memory.i[thread()] = pairs.queries.row_at(lesser(strip.first_row + thread(), strip.end_row - 1));
    }
    for (unsigned column = thread(); column < kBlockColumns; column += kDirectThreads) {
      memory.j[column] = pairs.input.row_at(lesser(strip.first_column + column, strip.end_column - 1));
    }
    add_up(memory);
    const HistogramBins& bins = pass.reducer.bins;
    const int shared_bins = pass.reducer.kind == AnyReducer::Kind::bins && bins.bins <= kMostSharedBins ? bins.bins : 0;
    for (int bin = thread(); bin < shared_bins; bin += kDirectThreads) memory.bins[bin] = 0;
    if (thread() < kStripRows) {
      memory.keys_to_beat[thread()] = pass.reducer.key_to_beat(memory.i[thread()], pairs.max_score);
      if (has_forest()) memory.roots[thread()] = pass.reducer.forest.root(memory.i[thread()]);
    }
    __syncthreads();
#pragma unroll 1
    for (int column = thread(); column < strip.end_column - strip.first_column; column += kDirectThreads) {
      hand_on(memory, strip, column, shared_bins > 0);
    }
    __syncthreads();
    for (int bin = thread(); bin < shared_bins; bin += kDirectThreads) {
      if (memory.bins[bin] > 0) Kokkos::atomic_add(bins.counts + bin, std::uint64_t{memory.bins[bin]});
    }
  }

  EVERYPAIR_DEVICE bool has_forest() const { return pass.reducer.kind == AnyReducer::Kind::forest; }

  EVERYPAIR_DEVICE void stage(StripMemory& memory, std::uint32_t first) const {
    constexpr int kApart = kDirectThreads / kStagedDepth;
    const auto dimensions = static_cast<std::uint32_t>(pass.pairs.dimensions);
    const int depth = thread() % kStagedDepth;
    const int line = thread() / kStagedDepth;
    const std::uint32_t k = min(first + depth, dimensions - 1);
    double of_rows[kStripRows / kApart];
    read_dimension<kApart>(pass.pairs.queries, dimensions, memory.i + line, k, of_rows);
#pragma unroll
    for (int n = 0; n < kStripRows / kApart; ++n) memory.rows[depth][line + n * kApart] = of_rows[n];
#pragma unroll 1
    for (int column = line; column < kBlockColumns; column += 16 * kApart) {
      double of_columns[16];
      read_dimension<kApart>(pass.pairs.input, dimensions, memory.j + column, k, of_columns);
#pragma unroll
      for (int n = 0; n < 16; ++n) memory.columns[depth][column + n * kApart] = of_columns[n];
    }
  }

  EVERYPAIR_DEVICE void add_up(StripMemory& memory) const {
    const auto dimensions = static_cast<std::uint32_t>(pass.pairs.dimensions);
    double2 sums[kStripRows] = {};
    for (std::uint32_t first = 0; first < dimensions; first += kStagedDepth) {
      __syncthreads();
      stage(memory, first);
      __syncthreads();
      const int depth = min(dimensions - first, kStagedDepth);
      pass.pairs.with_rule([&](auto rule) {
#pragma unroll 1
        for (int k = 0; k < depth; ++k) {
          const double2 columns = reinterpret_cast<const double2*>(memory.columns[k])[thread()];
#pragma unroll
          for (int row = 0; row < kStripRows; ++row) {
            sums[row].x = rule.add(sums[row].x, rule.term(memory.rows[k][row], columns.x));
            sums[row].y = rule.add(sums[row].y, rule.term(memory.rows[k][row], columns.y));
          }
        }
      });
    }
#pragma unroll
    for (int row = 0; row < kStripRows; ++row) reinterpret_cast<double2*>(memory.columns[row])[thread()] = sums[row];
  }

  EVERYPAIR_DEVICE void hand_on(StripMemory& memory, const Patch& strip, int column, bool has_shared_bins) const {
    const Pairs& pairs = pass.pairs;
    const AnyReducer& reducer = pass.reducer;
    const bool has_lists = reducer.kind == AnyReducer::Kind::lists;
    const RowNumber j = memory.j[column];
    const Key column_key = has_lists && pairs.one_set ? reducer.key_to_beat(j, pairs.max_score) : Key{};
    const std::int64_t place = strip.first_column + column;
    const RowNumber root = has_forest() ? reducer.forest.root(j) : 0;
#pragma unroll 1
    for (int n = 0; n < kStripRows; ++n) {
      const int row = has_lists ? (n + column) % kStripRows : n;  // so that few lanes want the same lock
      if (strip.first_row + row >= strip.end_row || place < strip.first_column_of(strip.first_row + row)) continue;
      const RowNumber i = memory.i[row];
      const double value = pairs.value_of(memory.columns[row][column], i, j);
      const Score score = pairs.scale.score(value);
      pairs.watch(value);
      if (has_forest() && memory.roots[row] == root) continue;
      if (has_shared_bins) {
        const std::int64_t bin = reducer.bins.bin_of(value);
        if (bin >= 0 && !pairs.is_skipped(i, j)) atomicAdd(memory.bins + bin, 1U);
      } else if (Key{score, j} < memory.keys_to_beat[row] || Key{score, i} < column_key) {
        pairs.offer(reducer, i, j, value, pairs.one_set);
      }
    }
  }
};

}  // namespace

void direct_on_cuda(const Device& device, const DirectPass& pass) {
  if (!pass.pairs.space.is_open()) return portable_loops().direct(device, pass);
  constexpr const char* kLabel = "everypair::points::direct";
  if (pass.strips != nullptr) return tensor::launch_teams(kLabel, device, pass.listed, kDirectWarps, DirectStrip{pass});
  if (run_few_queries(device, pass)) return;
  // The whole card would wait for the locks of a few lists that are still empty, so those fill from small launches.
  const bool crowds = pass.reducer.kind == AnyReducer::Kind::lists && pass.pairs.queries.rows <= 16 * kBlockRows;
  std::int64_t count = crowds ? ceil_div(pass.pairs.queries.rows, kBlockRows) : pass.blocks.count();
  for (std::int64_t first = 0; first < pass.blocks.count(); first += count, count *= 8) {
    DirectPass some = pass;
    some.blocks = pass.blocks.run(first, std::min(count, pass.blocks.count() - first));
    tensor::launch_teams(kLabel, device, some.blocks.count() * (kBlockRows / kStripRows), kDirectWarps,
                         DirectStrip{some});
  }
}

}  // namespace everypair::detail::points
