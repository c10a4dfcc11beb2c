// Turns each call of the bit jobs into a visitor and the areas that it goes over.
#include "everypair/kernels/bits/cuda/engine.hpp"

#include <optional>

#include "everypair/kernels/bits/cuda/neighbours.hpp"
#include "everypair/kernels/bits/cuda/sorter.hpp"
#include "everypair/kernels/bits/cuda/stripes.hpp"
#include "everypair/kernels/bits/cuda/visitors.hpp"

namespace everypair::detail {
namespace tensor {
namespace {

// Steps of one pair that take an H100 some 50 ms. Most jobs are then one launch, with one tail.
constexpr std::int64_t kStepsOfBatch = std::int64_t{1} << 40;
constexpr std::int64_t kBinSamples = 1024;

struct SumSampleBins {
  BitPairs pairs;
  std::int64_t bins;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& sum) const {
    const Overlap overlap =
        pairs.overlap(n * pairs.queries.rows / kBinSamples, n * 389 % kBinSamples * pairs.input.rows / kBinSamples);
    sum += pairs.metric == Metric::tanimoto ? tanimoto_bin(overlap, bins) : overlap.distance;
  }
};

Pairing pairing_of(const EngineSetup& setup) {
  return setup.pairs.one_set && setup.work != BitWork::neighbours ? Pairing::upper : Pairing::all;
}

Area area_of(const Patch& patch) {
  return {static_cast<RowNumber>(patch.first_row), static_cast<RowNumber>(patch.end_row),
          static_cast<RowNumber>(patch.first_column), static_cast<RowNumber>(patch.end_column),
          patch.upper ? Pairing::upper : Pairing::all};
}

class CudaBitEngine : public BitEngine {
 public:
  explicit CudaBitEngine(const EngineSetup& setup)
      : setup_(setup),
        scanner_(setup.device, setup.pairs),
        stripes_(setup.pairs.queries.rows, setup.pairs.input.rows, pairing_of(setup)) {
    if (setup.work == BitWork::neighbours) search_.emplace(scanner_, setup.size);
  }

  std::int64_t bytes() const override { return scanner_.bytes() + (search_ ? search_->bytes() : 0); }

  void load() override {
    scanner_.allocate();
    if (search_) search_->allocate();
    if (setup_.work == BitWork::hits) sorter_.emplace(setup_.device);
  }

  EnginePlan plan() override {
    scanner_.pack();
    if (setup_.work == BitWork::histogram) first_bin_ = centre_bin_window();
    const std::int64_t rows = search_ && search_->wants_one_batch()
                                  ? setup_.pairs.queries.rows
                                  : ceil_div(kStepsOfBatch / scanner_.steps(), setup_.pairs.input.rows);
    const std::int64_t stripes = ceil_div(rows, Stripes::kHeight);
    return {.kernel = scanner_.kind() == CoreKind::few ? "cuda mma, few queries" : std::string("cuda ") + kProductName,
            .tiles = stripes_.tiles(),
            .first_batch = stripes * stripes_.across(),
            .tiling = "cuda, stripes of " + std::to_string(Stripes::kHeight) + " by " + std::to_string(Stripes::kSpan),
            .stripe_rows = stripes * Stripes::kHeight};
  }

  double work_before(std::int64_t tile) const override { return stripes_.work_before(tile); }

  void neighbours(Tiles batch, const NeighbourLists& lists) override {
    for (const Area& area : stripes_.areas(batch)) search_->search(area, lists);
  }

  void counts(Tiles batch, std::uint32_t* counts) override {
    scan<Gather<CountHits>>("everypair::bits::counts", {setup_.pairs, counts}, batch);
  }

  void best_pairs(Tiles batch, const PairKey& bound, const HitBuffer& buffer) override {
    scan<Gather<AppendHits>>("everypair::bits::best_pairs", {setup_.pairs, bound, buffer}, batch);
  }

  void histogram(Tiles batch, const HistogramBins& bins) override {
    constexpr const char* kLabel = "everypair::bits::histogram";
    const BinWindow window{bins, first_bin_};
    if (setup_.pairs.metric != Metric::tanimoto) return scan<CountInBins<DistanceBin>>(kLabel, window, batch);
    for (const Area& area : stripes_.areas(batch)) {
      scanner_.scan_weighted<CountInBins<SimilarityBin>>(kLabel, window, area);
    }
  }

  void components(Tiles batch, const Forest& forest) override {
    scan<Gather<UniteHits>>("everypair::bits::components", {setup_.pairs, forest}, batch);
  }

  void hits(const Patch& patch, const HitBuffer& buffer) override {
    const AppendHits append{setup_.pairs, last_pair_at(setup_.pairs.max_score), buffer};
    scanner_.scan<Gather<AppendHits>>("everypair::bits::hits", append, area_of(patch), scanner_.operands());
  }

  const Hit* sort_hits(const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return sorter_->sort_hits(patch, hits, spare, count);
  }

  void distances(const Patch& patch, const DenseDistances& out) override {
    scanner_.scan<StoreDistances>("everypair::bits::distances", {patch, out}, area_of(patch), scanner_.operands());
  }

 private:
  template <class Visitor>
  void scan(const char* label, const typename Visitor::Work& work, Tiles batch) const {
    for (const Area& area : stripes_.areas(batch)) scanner_.scan<Visitor>(label, work, area, scanner_.operands());
  }

  std::uint32_t centre_bin_window() const {
    if (setup_.size <= BinWindow::kBins) return 0;
    const std::int64_t sum =
        setup_.device.add_up("bits::sample_bins", kBinSamples, SumSampleBins{setup_.pairs, setup_.size});
    return std::max<std::int64_t>(sum / kBinSamples - BinWindow::kBins / 2, 0);
  }

  EngineSetup setup_;
  Scanner scanner_;
  Stripes stripes_;
  std::optional<NeighbourSearch> search_;
  std::optional<Sorter> sorter_;
  std::uint32_t first_bin_ = 0;
};

}  // namespace
}  // namespace tensor

std::unique_ptr<BitEngine> make_cuda_engine(const EngineSetup& setup) {
  const BitSide& input = setup.pairs.input;
  const std::int64_t steps = tensor::steps_of(input.known) + tensor::steps_of(input.bits) + tensor::kStageSlabs;
  if (steps * tensor::kStepBits > tensor::ProductTest::kMostDepth) return nullptr;
  const bool bins_similarity = setup.work == BitWork::histogram && setup.pairs.metric == Metric::tanimoto;
  if (bins_similarity && setup.size > tensor::SimilarityBin::kMostBins) return nullptr;
  return std::make_unique<tensor::CudaBitEngine>(setup);
}

}  // namespace everypair::detail
