// A thread takes a run: one row against the columns of one tile. Each pair is met once. Bound by scalar popcounts; the
// tile's side keeps its columns in the second-level cache while the rows pass.
#include "everypair/kernels/bits/portable.hpp"

#include <algorithm>

#include "everypair/kernels/bits/hit_sort.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kTileBytes = 1 << 18;
constexpr std::int64_t kWordsPerThread = 1 << 21;  // a few milliseconds' worth

using RunPolicy = Kokkos::RangePolicy<Kokkos::DefaultExecutionSpace, Kokkos::IndexType<std::int64_t>,
                                      Kokkos::Schedule<Kokkos::Dynamic>>;

struct PairRun {
  std::int64_t i;
  std::int64_t first;
  std::int64_t end;
};

EVERYPAIR_FUNCTION std::int64_t lesser(std::int64_t a, std::int64_t b) { return a < b ? a : b; }

template <class Visit>
struct RunsOfTiles {
  Visit visit;
  TileGrid grid;
  std::int64_t first_tile;
  std::int64_t side;
  std::int64_t height;

  KOKKOS_FUNCTION void operator()(std::int64_t run) const {
    const BitPairs& pairs = visit.pairs;
    TilePlace place = grid.place(first_tile + run / height);
    if (pairs.one_set) place = {place.column, place.row};
    const std::int64_t i = place.row * side + run % height;
    const std::int64_t first = pairs.one_set && place.row == place.column ? i + 1 : place.column * side;
    if (i < pairs.queries.rows) visit(PairRun{i, first, lesser((place.column + 1) * side, pairs.input.rows)});
  }
};

template <class Visit>
struct RunsOfPatch {
  Visit visit;
  Patch patch;
  std::int64_t side;

  KOKKOS_FUNCTION void operator()(std::int64_t run) const {
    const std::int64_t height = patch.end_row - patch.first_row;
    const std::int64_t i = patch.first_row + run % height;
    const std::int64_t left = patch.first_column_of(patch.first_row) + run / height * side;
    const std::int64_t first = patch.first_column_of(i);
    visit(PairRun{i, first > left ? first : left, lesser(left + side, patch.end_column)});
  }
};

struct OfferNeighbours {
  BitPairs pairs;
  NeighbourLists lists;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    const ScoreScale scale = pairs.scale;
    for (std::int64_t j = run.first; j < run.end; ++j) {
      const Overlap overlap = pairs.overlap(run.i, j);
      const bool for_i = scale.within(overlap, scale.score_of(lists.worst(run.i)));
      const bool for_j = pairs.one_set && scale.within(overlap, scale.score_of(lists.worst(j)));
      if (!(for_i || for_j) || !scale.within(overlap, pairs.max_score) || !pairs.has_sites(run.i, j)) continue;
      const Score score = scale.score(overlap);
      if (for_i) lists.offer(run.i, scale.key(score, j));
      if (for_j) lists.offer(j, scale.key(score, run.i));
    }
  }
};

struct CountHits {
  BitPairs pairs;
  std::uint32_t* counts;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    std::uint32_t count = 0;
    for (std::int64_t j = run.first; j < run.end; ++j) {
      if (!pairs.scale.within(pairs.overlap(run.i, j), pairs.max_score) || !pairs.has_sites(run.i, j)) continue;
      ++count;
      if (pairs.one_set) Kokkos::atomic_add(counts + j, std::uint32_t{1});
    }
    if (count > 0) Kokkos::atomic_add(counts + run.i, count);
  }
};

struct AppendHits {
  static constexpr int kStaged = 32;

  BitPairs pairs;
  PairKey bound;
  HitBuffer buffer;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    if (buffer.overflowed()) return;
    Hit staged[kStaged];
    int count = 0;
    const auto i = static_cast<RowNumber>(run.i);
    for (auto j = static_cast<RowNumber>(run.first); j < run.end; ++j) {
      const Overlap overlap = pairs.overlap(i, j);
      if (!pairs.scale.within(overlap, bound.score)) continue;
      if (i >= bound.i && !(PairKey{pairs.scale.score(overlap), i, j} < bound)) continue;
      if (!pairs.has_sites(i, j)) continue;
      staged[count++] = {i, j, overlap};
      if (count < kStaged) continue;
      buffer.append(staged, count);
      count = 0;
    }
    if (count > 0) buffer.append(staged, count);
  }
};

struct CountInBins {
  static constexpr int kLocalBins = 264;

  BitPairs pairs;
  HistogramBins bins;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    std::uint16_t local[kLocalBins] = {};
    for (std::int64_t j = run.first; j < run.end; ++j) {
      const Overlap overlap = pairs.overlap(run.i, j);
      const std::int64_t bin = pairs.metric == Metric::tanimoto ? tanimoto_bin(overlap, bins.bins) : overlap.distance;
      if (bin < kLocalBins) {
        ++local[bin];
      } else {
        Kokkos::atomic_add(bins.counts + bin, std::uint64_t{1});
      }
    }
    for (int bin = 0; bin < kLocalBins; ++bin) {
      if (local[bin] > 0) Kokkos::atomic_add(bins.counts + bin, std::uint64_t{local[bin]});
    }
  }
};

struct UniteHits {
  BitPairs pairs;
  Forest forest;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    RowNumber root = forest.root(run.i);
    for (std::int64_t j = run.first; j < run.end; ++j) {
      if (fresh_load(forest.parents + j) == root) continue;
      if (pairs.scale.within(pairs.overlap(run.i, j), pairs.max_score) && pairs.has_sites(run.i, j)) {
        root = forest.unite(root, j);
      }
    }
  }
};

struct StoreDistances {
  BitPairs pairs;
  Patch patch;
  DenseDistances out;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    const std::int64_t start = patch.pairs_before(run.i) - patch.first_column_of(run.i);
    for (std::int64_t j = run.first; j < run.end; ++j) {
      const std::uint32_t distance = pairs.overlap(run.i, j).distance;
      if (out.bytes == 1) static_cast<std::uint8_t*>(out.values)[start + j] = distance;
      if (out.bytes == 2) static_cast<std::uint16_t*>(out.values)[start + j] = distance;
      if (out.bytes == 4) static_cast<std::uint32_t*>(out.values)[start + j] = distance;
    }
  }
};

std::int64_t words_of_pair(const BitPairs& pairs) { return pairs.input.bits.words + pairs.input.known.words + 1; }

}  // namespace

PortableBitEngine::PortableBitEngine(const EngineSetup& setup)
    : setup_(setup), side_(std::clamp<std::int64_t>(kTileBytes / 8 / words_of_pair(setup.pairs), 8, 1024)) {
  const auto tiles = [&](const BitSide& side) { return (side.rows + side_ - 1) / side_; };
  const BitPairs& pairs = setup.pairs;
  grid_ = pairs.one_set ? TileGrid::triangle(tiles(pairs.input))
                        : TileGrid::rectangle(tiles(pairs.queries), tiles(pairs.input));
}

EnginePlan PortableBitEngine::plan() {
  const BitPairs& pairs = setup_.pairs;
  // A GPU's many threads are slow ones.
  const std::int64_t threads = std::min<std::int64_t>(setup_.device.concurrency(), 256);
  const std::int64_t pairs_at_once = threads * kWordsPerThread / words_of_pair(pairs);
  return {.kernel = "portable",
          .tiles = grid_.count(),
          .first_batch = pairs_at_once / (side_ * std::min(side_, pairs.queries.rows)) + 1,
          .tiling = "portable, side " + std::to_string(side_),
          .stripe_rows = std::max<std::int64_t>(pairs_at_once / pairs.input.rows, 16)};
}

template <class Visit>
void PortableBitEngine::each_run(const char* label, Tiles batch, const Visit& visit) const {
  const std::int64_t height = std::min(side_, setup_.pairs.queries.rows);
  Kokkos::parallel_for(label, RunPolicy(setup_.device.space(), 0, batch.count() * height),
                       RunsOfTiles<Visit>{visit, grid_, batch.first, side_, height});
}

template <class Visit>
void PortableBitEngine::each_run(const char* label, const Patch& patch, const Visit& visit) const {
  const std::int64_t across = (patch.end_column - patch.first_column_of(patch.first_row) + side_ - 1) / side_;
  Kokkos::parallel_for(label, RunPolicy(setup_.device.space(), 0, across * (patch.end_row - patch.first_row)),
                       RunsOfPatch<Visit>{visit, patch, side_});
}

void PortableBitEngine::neighbours(Tiles batch, const NeighbourLists& lists) {
  each_run("everypair::bits::neighbours", batch, OfferNeighbours{setup_.pairs, lists});
}

void PortableBitEngine::counts(Tiles batch, std::uint32_t* counts) {
  each_run("everypair::bits::counts", batch, CountHits{setup_.pairs, counts});
}

void PortableBitEngine::best_pairs(Tiles batch, const PairKey& bound, const HitBuffer& buffer) {
  each_run("everypair::bits::best_pairs", batch, AppendHits{setup_.pairs, bound, buffer});
}

void PortableBitEngine::histogram(Tiles batch, const HistogramBins& bins) {
  each_run("everypair::bits::histogram", batch, CountInBins{setup_.pairs, bins});
}

void PortableBitEngine::components(Tiles batch, const Forest& forest) {
  each_run("everypair::bits::components", batch, UniteHits{setup_.pairs, forest});
}

void PortableBitEngine::hits(const Patch& patch, const HitBuffer& buffer) {
  each_run("everypair::bits::hits", patch, AppendHits{setup_.pairs, last_pair_at(setup_.pairs.max_score), buffer});
}

const Hit* PortableBitEngine::sort_hits(const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
  return sort_by_place(setup_.device, patch, hits, spare, count);
}

void PortableBitEngine::distances(const Patch& patch, const DenseDistances& out) {
  each_run("everypair::bits::distances", patch, StoreDistances{setup_.pairs, patch, out});
}

}  // namespace everypair::detail
