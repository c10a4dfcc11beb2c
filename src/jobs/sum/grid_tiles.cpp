// The tiles of a sum that visits every pair.
#include <bit>

#include "everypair/jobs/sum/tiles.hpp"

namespace everypair::detail {
namespace {

class GridTiles final : public SumTiles {
 public:
  GridTiles(LoadedFunction& function, const SumProblem& problem) : function_(function), problem_(problem) {
    work_.rows = result_rows(problem);
    work_.columns = problem.rows;
    work_.side = grid_side(problem);
    const auto across = [&](std::int64_t rows) { return (rows + work_.side - 1) / work_.side; };
    work_.grid = problem.queries ? TileGrid::rectangle(across(work_.rows), across(work_.columns))
                                 : TileGrid::triangle(across(work_.rows));
    size_batches();
  }

  std::int64_t device_bytes() const override { return scratch_bytes() + omission_bytes(problem_); }
  std::int64_t most_entries() const override { return 2 * tiles_at_once_; }

  void load(const OmissionLists& omissions) override {
    static_cast<PairWork&>(work_) = function_.load();
    scratch_ = function_.allocate_partials(scratch_bytes());
    work_.partials = scratch_.data();
    work_.omissions = omissions.refer([&](const char* label, const Array& bytes) {
      return omissions_.emplace_back(function_.device().upload(label, bytes)).data();
    });
  }

  Plan plan() override { return {.tiles = work_.grid.count(), .first_batch = first_batch_}; }

  double work_before(std::int64_t tile) const override {
    const auto across = [&](std::int64_t rows) { return static_cast<double>(rows) / work_.side; };
    return work_.grid.area_before(tile, across(work_.rows), across(work_.columns));
  }

  void run(Tiles batch, SumFold& fold) override {
    for (std::int64_t first = batch.first; first < batch.end; first += tiles_at_once_) {
      run_tiles(first, std::min(tiles_at_once_, batch.end - first), fold);
    }
  }

 private:
  std::int64_t tile_bytes() const { return work_.side * function_.pair_bytes(); }
  std::int64_t scratch_bytes() const { return tiles_at_once_ * tile_bytes(); }

  // A batch ends when its slowest thread or multiprocessor does, so it holds many tiles for each, and equally many.
  void size_batches() {
    constexpr std::int64_t kThreadsPerMultiprocessor = 2048;
    const std::int64_t threads = function_.device().concurrency();
    const std::int64_t wave = kOnHost ? threads : 12 * std::max<std::int64_t>(threads / kThreadsPerMultiprocessor, 1);
    // Each launch reads and writes its rows' accumulators, of which many weights have many.
    const std::int64_t scratch = kSumScratchBytes * (!kOnHost && problem_.products.weights.size() >= 32 ? 4 : 1);
    const std::int64_t fit = std::min(scratch / tile_bytes(), (kOnHost ? 64 : 16) * wave);
    const std::int64_t even = fit > wave ? fit / wave * wave : fit;
    first_batch_ = kOnHost ? std::min(even, 8 * wave) : even;
    tiles_at_once_ = std::min(even, work_.grid.count());
  }

  void run_tiles(std::int64_t first, std::int64_t count, SumFold& fold) {
    const SumKernel& kernel = problem_.kernel;
    work_.first_tile = first;
    function_.launch(problem_.options.reduce == Reduce::sum ? kernel.sum_tiles : kernel.other_tiles, work_, count, 1);
    // A GPU is busy with the tiles meanwhile.
    Partials partials{.values = scratch_.data(),
                      .channel_stride = work_.side,
                      .target_bits = std::countr_zero(static_cast<unsigned>(work_.side))};
    partials.entries.reserve(2 * count);
    const std::uint32_t size = channel_count(problem_) * work_.side;
    for (std::uint32_t k = 0; k < count; ++k) {
      const TilePlace place = work_.grid.place(first + k);
      partials.entries.push_back({static_cast<std::uint32_t>(place.row), 2 * k * size});
      if (problem_.queries) continue;
      partials.entries.push_back(
          {static_cast<std::uint32_t>(place.column), (2 * k + 1) * size | PartialsEntry::kColumn});
    }
    fold.add(partials);
  }

  LoadedFunction& function_;
  const SumProblem& problem_;
  TileWork work_;
  std::int64_t first_batch_ = 0;
  std::int64_t tiles_at_once_ = 0;
  std::vector<Array> omissions_;
  Array scratch_;
};

}  // namespace

// Smaller tiles for small problems, so that there are enough to go round. The problem alone decides.
int grid_side(const SumProblem& problem) {
  const double pairs = static_cast<double>(problem.rows) * (problem.queries ? *problem.queries : problem.rows / 2);
  // Larger tiles leave less to fold. A CPU and tensor cores need that, and floats have room for it in their bound on
  // errors.
  const bool on_tensor_cores = problem.kernel.split != nullptr;
  const bool large = (kOnHost || on_tensor_cores) && problem.kernel.real_bytes == 4;
  // Weights leave much more to fold, and a thread holds a tile's sums of them.
  const auto weights = std::ssize(problem.products.weights);
  const double enough = kOnHost ? (large ? 48.0 : 128.0) / (weights > 0 ? 2 : 1) : (on_tensor_cores ? 200 : 3000);
  constexpr std::int64_t kMostWeightedSums = 1 << 20;
  int side = large ? 2048 : 1024;
  while (side > kBandRows && (pairs < enough * side * side || weights * side > kMostWeightedSums)) side /= 2;
  return side;
}

std::unique_ptr<SumTiles> make_grid_tiles(LoadedFunction& function, const SumProblem& problem) {
  return std::make_unique<GridTiles>(function, problem);
}

}  // namespace everypair::detail
