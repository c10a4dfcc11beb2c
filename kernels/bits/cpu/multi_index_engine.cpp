// Chooses the shape of a multi-index, and whether it pays. A tile is a strip of rows against all columns.
#include "everypair/kernels/bits/cpu/multi_index_engine.hpp"

#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/bits/cpu/multi_index.hpp"

namespace everypair::detail::cpu_bits {
namespace {

constexpr std::int64_t kProbingRows = 128;  // of a tile or a piece

// In nanoseconds a query, roughly. Every build must find the same, for the choice decides the tiles.
class IndexCosts {
 public:
  explicit IndexCosts(const BitPairs& pairs)
      : columns_(static_cast<double>(pairs.input.rows)),
        queries_(static_cast<double>(pairs.queries.rows)),
        words_(static_cast<double>(pairs.input.bits.words)),
        met_(pairs.one_set ? 0.5 : 1) {}

  double of_every_pair() const { return met_ * columns_ * 0.12 * words_; }

  double of_probes(IndexShape shape) const { return 12 * static_cast<double>(shape.tables * shape.probes()); }
  double of_candidates(double candidates) const { return met_ * candidates * (6 + words_); }
  double of_filling(IndexShape shape) const { return 10 * static_cast<double>(shape.tables) * columns_ / queries_; }

  double random_candidates(IndexShape shape) const {
    return columns_ * static_cast<double>(shape.tables * shape.probes()) / static_cast<double>(1 << shape.bits);
  }

 private:
  double columns_;
  double queries_;
  double words_;
  double met_;
};

// The cheapest for random rows, if it halves the time, and takes no more memory than a few copies of the input.
std::optional<IndexShape> best_shape(const BitPairs& pairs) {
  constexpr int kMostBits = 28;
  constexpr std::int64_t kFreeBytes = 128 << 20;
  const IndexCosts costs(pairs);
  const std::int64_t rows = pairs.input.rows;
  std::optional<IndexShape> best;
  double least = costs.of_every_pair() / 2;
  for (int radius = 0; radius <= 2; ++radius) {
    const auto tables = static_cast<std::int64_t>(pairs.max_score) / (radius + 1) + 1;
    const auto bits = std::min<std::int64_t>(
        {pairs.width / tables, static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(rows))), kMostBits});
    const IndexShape shape{tables, static_cast<int>(bits), radius};
    const double cost =
        costs.of_filling(shape) + costs.of_probes(shape) + costs.of_candidates(costs.random_candidates(shape));
    if (cost >= least || shape.bytes(rows) > kFreeBytes + 6 * rows * 8 * pairs.input.bits.words) continue;
    least = cost;
    best = shape;
  }
  return best;
}

class MultiIndexEngine final : public Engine {
 public:
  MultiIndexEngine(const EngineSetup& setup, IndexShape shape, std::unique_ptr<Engine> otherwise)
      : device_(setup.device), pairs_(setup.pairs), shape_(shape), otherwise_(std::move(otherwise)) {}

  std::int64_t bytes() const override { return std::max(shape_.bytes(pairs_.input.rows), otherwise_->bytes()); }
  void load() override { otherwise_->load(); }

  EnginePlan plan() override {
    index_.emplace(pairs_, shape_);
    on_threads(device_, "bits::fill_multi_index", shape_.tables, [&](const auto& next) {
      for (std::int64_t table = next(); table < shape_.tables; table = next()) index_->fill(table);
    });
    const IndexCosts costs(pairs_);
    const double probes = costs.of_probes(shape_);
    const double candidates = costs.of_candidates(index_->mean_candidates());
    if (probes + candidates > costs.of_every_pair() / 2) {
      index_.reset();
      return otherwise_->plan();
    }
    // With queries all rows cost the same. In one set a row's candidates are those after it, half of all on average.
    if (pairs_.one_set) row_cost_ = std::llround(probes / candidates * static_cast<double>(pairs_.input.rows) / 2);
    const std::int64_t threads = device_.concurrency();
    // Reports and checkpoints name the method by the pigeonhole principle, on which it rests.
    return {.kernel = "pigeonholes, radius " + std::to_string(shape_.radius),
            .tiles = ceil_div(pairs_.queries.rows, kProbingRows),
            .first_batch = 4 * threads,
            .tiling = "pigeonholes, " + std::to_string(kProbingRows) + " rows",
            .stripe_rows = std::max<std::int64_t>(threads, 4) * kProbingRows,
            .row_cost = row_cost_};
  }

  double work_before(std::int64_t tile) const override {
    if (!index_) return otherwise_->work_before(tile);
    const Patch before = patch_of({0, tile});
    return static_cast<double>(before.pairs()) + static_cast<double>(before.end_row) * static_cast<double>(row_cost_);
  }

  void run(const Region& region, const Reducer& reducer) override {
    if (!index_) return otherwise_->run(region, reducer);
    if (const auto* counts = std::get_if<RowCounts>(&reducer)) reduce(patch_of(region.tiles), *counts);
    if (const auto* forest = std::get_if<Forest>(&reducer)) reduce(patch_of(region.tiles), *forest);
    for (const Patch& patch : region.patches) collect(patch, std::get<Hits>(reducer));
  }

 private:
  template <class Target>
  void reduce(const Patch& patch, const Target& reducer) const {
    scan("bits::multi_index", patch,
         [&](const Patch& piece) { index_->scan(piece, [&](const BitPair& pair) { reducer.take(pair); }); });
  }

  void collect(const Patch& patch, const Hits& hits) const {
    scan("bits::multi_index_hits", patch, [&](const Patch& piece) {
      if (hits.overflowed()) return;
      std::array<Hit, 256> found;
      std::size_t size = 0;
      index_->scan(piece, [&](const BitPair& pair) {
        found[size++] = InPatch::entry(pair);
        if (size == found.size()) hits.append(found.data(), std::exchange(size, 0));
      });
      hits.append(found.data(), size);
    });
  }

  Patch patch_of(Tiles batch) const {
    return {batch.first * kProbingRows, std::min(batch.end * kProbingRows, pairs_.queries.rows), 0, pairs_.input.rows,
            pairs_.one_set};
  }

  template <class ScanPiece>
  void scan(const char* label, const Patch& patch, const ScanPiece& scan_piece) const {
    const std::int64_t pieces = ceil_div(patch.end_row - patch.first_row, kProbingRows);
    on_threads(device_, label, pieces, [&](const auto& next) {
      for (std::int64_t number = next(); number < pieces; number = next()) {
        Patch piece = patch;
        piece.first_row += number * kProbingRows;
        piece.end_row = std::min(piece.first_row + kProbingRows, patch.end_row);
        scan_piece(piece);
      }
    });
  }

  Device device_;
  const BitPairs& pairs_;
  IndexShape shape_;
  std::unique_ptr<Engine> otherwise_;
  std::optional<MultiIndex> index_;  // empty where the rows crowd into few buckets
  std::int64_t row_cost_ = 0;
};

}  // namespace
}  // namespace everypair::detail::cpu_bits

namespace everypair::detail {

std::unique_ptr<Engine> with_multi_index(const EngineSetup& setup, std::unique_ptr<Engine> otherwise) {
  const bool suits = setup.pairs.metric == Metric::hamming && goes_by_limit_alone(setup.kind);
  const auto shape = suits ? cpu_bits::best_shape(setup.pairs) : std::nullopt;
  if (!shape) return otherwise;
  return std::make_unique<cpu_bits::MultiIndexEngine>(setup, *shape, std::move(otherwise));
}

}  // namespace everypair::detail
