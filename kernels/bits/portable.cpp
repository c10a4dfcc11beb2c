// A thread takes a run: one row against the columns of one tile. Each pair is met once. Bound by scalar popcounts; the
// tile's side keeps its columns in the second-level cache while the rows pass.
#include "everypair/kernels/bits/portable.hpp"

#include <algorithm>

#include "everypair/kernels/tile_grid.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kTileBytes = 1 << 18;
constexpr std::int64_t kWordsPerThread = 1 << 21;  // a few milliseconds' worth

struct PairRun {
  std::int64_t i;
  std::int64_t first;
  std::int64_t end;
};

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

// For any reducer with thresholds.
template <class Target>
struct VisitRun {
  BitPairs pairs;
  Target reducer;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    const auto i = static_cast<RowNumber>(run.i);
    for (auto j = static_cast<RowNumber>(run.first); j < run.end; ++j) offer(pairs, reducer, i, j, pairs.overlap(i, j));
  }
};

template <>
struct VisitRun<HistogramBins> {
  static constexpr int kLocalBins = 264;

  BitPairs pairs;
  HistogramBins bins;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    std::uint16_t local[kLocalBins] = {};
    for (std::int64_t j = run.first; j < run.end; ++j) {
      if (!pairs.admits(run.i, j)) continue;
      const std::int64_t bin = pairs.bin(run.i, pairs.overlap(run.i, j), bins.bins);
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

template <>
struct VisitRun<DenseValues> {
  BitPairs pairs;
  DenseValues out;

  KOKKOS_FUNCTION void operator()(PairRun run) const {
    const std::int64_t start = out.patch.pairs_before(run.i) - out.patch.first_column_of(run.i);
    for (std::int64_t j = run.first; j < run.end; ++j) {
      const std::uint32_t distance = pairs.overlap(run.i, j).distance;
      if (out.bytes == 1) static_cast<std::uint8_t*>(out.values)[start + j] = distance;
      if (out.bytes == 2) static_cast<std::uint16_t*>(out.values)[start + j] = distance;
      if (out.bytes == 4) static_cast<std::uint32_t*>(out.values)[start + j] = distance;
    }
  }
};

std::int64_t words_of_pair(const BitPairs& pairs) { return pairs.input.bits.words + pairs.input.known.words + 1; }

class PortableEngine final : public Engine {
 public:
  explicit PortableEngine(const EngineSetup& setup)
      : device_(setup.device),
        pairs_(setup.pairs),
        side_(std::clamp<std::int64_t>(kTileBytes / 8 / words_of_pair(pairs_), 8, 1024)),
        grid_(pairs_.one_set
                  ? TileGrid::triangle(ceil_div(pairs_.input.rows, side_))
                  : TileGrid::rectangle(ceil_div(pairs_.queries.rows, side_), ceil_div(pairs_.input.rows, side_))) {}

  EnginePlan plan() override {
    // A GPU's many threads are slow ones.
    const std::int64_t threads = std::min<std::int64_t>(device_.concurrency(), 256);
    const std::int64_t pairs_at_once = threads * kWordsPerThread / words_of_pair(pairs_);
    return {.kernel = "portable",
            .tiles = grid_.count(),
            .first_batch = pairs_at_once / (side_ * std::min(side_, pairs_.queries.rows)) + 1,
            .tiling = "portable, side " + std::to_string(side_),
            .stripe_rows = std::max<std::int64_t>(pairs_at_once / pairs_.input.rows, 16)};
  }

  void run(const Region& region, const Reducer& reducer) override {
    std::visit(
        [&]<class Target>(const Target& target) {
          each_run(region, VisitRun<Target>{pairs_, target});
        },
        reducer);
  }

 private:
  template <class Visit>
  void each_run(const Region& region, const Visit& visit) const {
    constexpr const char* kLabel = "bits::portable";
    if (region.tiles.count() > 0) {
      const std::int64_t height = std::min(side_, pairs_.queries.rows);
      device_.for_each<DynamicSchedule>(kLabel, region.tiles.count() * height,
                                        RunsOfTiles<Visit>{visit, grid_, region.tiles.first, side_, height});
    }
    for (const Patch& patch : region.patches) {
      const std::int64_t across = ceil_div(patch.end_column - patch.first_column_of(patch.first_row), side_);
      device_.for_each<DynamicSchedule>(kLabel, across * (patch.end_row - patch.first_row),
                                        RunsOfPatch<Visit>{visit, patch, side_});
    }
  }

  Device device_;
  const BitPairs& pairs_;
  std::int64_t side_;  // of a tile
  TileGrid grid_;
};

}  // namespace

std::unique_ptr<Engine> make_portable_engine(const EngineSetup& setup) {
  return std::make_unique<PortableEngine>(setup);
}

}  // namespace everypair::detail
