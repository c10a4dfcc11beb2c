// Turns each reducer into a visitor, and each region into the areas that the visitor goes over.
#include "everypair/kernels/bits/cuda/engine.hpp"

#include <optional>

#include "everypair/kernels/bits/cuda/mutual_search.hpp"
#include "everypair/kernels/bits/cuda/stripes.hpp"
#include "everypair/kernels/bits/cuda/visitors.hpp"
#include "everypair/kernels/bits/portable.hpp"
#include "everypair/kernels/cuda/sorter.hpp"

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
    const std::int64_t i = n * pairs.queries.rows / kBinSamples;
    sum += pairs.bin(i, pairs.overlap(i, n * 389 % kBinSamples * pairs.input.rows / kBinSamples), bins);
  }
};

Pairing pairing_of(const EngineSetup& setup) {
  return setup.pairs.one_set && !is_one_of<PackedLists, WideLists>(setup.kind) ? Pairing::upper : Pairing::all;
}

// The same pairs, for a kernel that meets those of one set in both orders.
BitPairs in_both_orders(BitPairs pairs) {
  if (pairs.one_set) pairs.skips.own_row = pairs.skips.any = true;
  pairs.one_set = false;
  return pairs;
}

class CudaEngine final : public Engine {
 public:
  explicit CudaEngine(const EngineSetup& setup)
      : pairs_(setup.pairs),
        scanner_(setup.device, pairs_, std::static_pointer_cast<const PackedSlabs>(setup.packed)),
        stripes_(pairs_.queries.rows, pairs_.input.rows, pairing_of(setup)),
        sorts_(is_one_of<Hits>(setup.kind)) {
    if (const auto* lists = std::get_if<PackedLists>(&setup.kind)) {
      if (setup.may_plan_tiles && MutualSearch::pays(scanner_, lists->k)) {
        mutual_.emplace(scanner_, lists->k);
      } else {
        search_.emplace(scanner_, lists->k);
      }
    }
    if (const auto* histogram = std::get_if<HistogramBins>(&setup.kind)) bins_ = histogram->bins;
  }

  std::int64_t bytes() const override {
    return scanner_.bytes() + (search_ ? search_->bytes() : 0) + (mutual_ ? mutual_->bytes() : 0);
  }

  void load() override {
    scanner_.allocate();
    if (search_) search_->allocate();
    if (mutual_) mutual_->allocate();
    if (sorts_) sorter_.emplace(scanner_.device());
  }

  EnginePlan plan() override {
    scanner_.pack();
    first_bin_ = centre_bin_window();
    const std::string kernel =
        scanner_.kind() == CoreKind::few ? "cuda mma, few queries" : std::string("cuda ") + kProductName;
    if (mutual_) {
      return {.kernel = kernel,
              .tiles = mutual_->tiles(),
              .first_batch = mutual_->block_tiles(),
              .tiling = "cuda, pairs of blocks of " + std::to_string(mutual_->block_rows()),
              .is_tile_plan = true};
    }
    const std::int64_t rows = ceil_div(kStepsOfBatch / scanner_.steps(), pairs_.input.rows);
    const std::int64_t stripes = ceil_div(rows, Stripes::kHeight);
    return {.kernel = kernel,
            .tiles = stripes_.tiles(),
            .first_batch = stripes * stripes_.across(),
            .tiling = "cuda, stripes of " + std::to_string(Stripes::kHeight) + " by " + std::to_string(Stripes::kSpan),
            .stripe_rows = stripes * Stripes::kHeight};
  }

  double work_before(std::int64_t tile) const override {
    return mutual_ ? mutual_->work_before(tile) : stripes_.work_before(tile);
  }

  void run(const Region& region, const Reducer& reducer) override {
    if (mutual_) return mutual_->search(region.tiles, std::get<PackedLists>(reducer));
    std::vector<Area> areas = stripes_.areas(region.tiles);
    for (const Patch& patch : region.patches) areas.push_back(Area::of(patch));
    const bool listed = region.patches.size() > 1 && scanner_.kind() != CoreKind::narrow;
    std::visit([&](const auto& target) { run_areas(areas, listed, target); }, reducer);
  }

  const Hit* sort_hits(const Device& /*device*/, const Patch& patch, Hit* hits, Hit* spare,
                       std::int64_t count) override {
    return count < 2 ? hits : sorter_->sort_hits(patch, hits, spare, count);
  }

 private:
  using Areas = std::span<const Area>;

  // The reducers that go by the limit alone.
  template <class Target>
  void run_areas(Areas areas, bool listed, const Target& reducer) {
    if (!listed) return scan<Gather<Reduce<Target>>>("everypair::bits::within", {pairs_, reducer}, areas);
    scanner_.scan_list<Gather<Reduce<Target>>>("everypair::bits::within_listed", {pairs_, reducer}, areas);
  }

  void run_areas(Areas areas, bool /*listed*/, const PackedLists& lists) {
    for (const Area& area : areas) search_->search(area, lists);
  }

  void run_areas(Areas areas, bool /*listed*/, const WideLists& lists) {
    scan<Gather<Reduce<WideLists>>>("everypair::bits::wide_lists", {in_both_orders(pairs_), lists}, areas);
  }

  void run_areas(Areas areas, bool /*listed*/, const BestPairs& best) {
    scan<Gather<Reduce<BestPairs>>>("everypair::bits::best_pairs", {pairs_, best}, areas);
  }

  void run_areas(Areas areas, bool /*listed*/, const DenseValues& values) {
    scan<StoreDistances>("everypair::bits::distances", values, areas);
  }

  void run_areas(Areas areas, bool /*listed*/, const HistogramBins& bins) {
    constexpr const char* kLabel = "everypair::bits::histogram";
    const BinWindow window{bins, first_bin_};
    if (!products_suffice(pairs_)) return scan<CountAdmittedPairs>(kLabel, {pairs_, window}, areas);
    if (pairs_.metric != Metric::tanimoto) return scan<CountInBins<DistanceBin>>(kLabel, window, areas);
    for (const Area& area : areas) scanner_.scan_weighted<CountInBins<TanimotoBin>>(kLabel, window, area);
  }

  template <class Visitor>
  void scan(const char* label, const typename Visitor::Work& work, Areas areas) const {
    for (const Area& area : areas) scanner_.scan<Visitor>(label, work, area, scanner_.operands());
  }

  std::uint32_t centre_bin_window() const {
    if (bins_ <= BinWindow::kBins) return 0;
    const std::int64_t sum = scanner_.device().add_up("bits::sample_bins", kBinSamples, SumSampleBins{pairs_, bins_});
    return std::max<std::int64_t>(sum / kBinSamples - BinWindow::kBins / 2, 0);
  }

  const BitPairs& pairs_;
  Scanner scanner_;
  Stripes stripes_;
  bool sorts_;
  std::optional<NeighbourSearch> search_;
  std::optional<MutualSearch> mutual_;
  std::optional<Sorter> sorter_;
  std::int64_t bins_ = 0;  // of a histogram
  std::uint32_t first_bin_ = 0;
};

}  // namespace
}  // namespace tensor

bool tensor_cores_suit(const BitPairs& pairs) {
  const std::int64_t steps =
      tensor::steps_of(pairs.input.known) + tensor::steps_of(pairs.input.bits) + tensor::kStageSlabs;
  return steps * tensor::kStepBits <= tensor::ProductTest::kMostDepth;
}

std::unique_ptr<Engine> make_cuda_engine(const EngineSetup& setup) {
  const auto* histogram = std::get_if<HistogramBins>(&setup.kind);
  if (histogram != nullptr && setup.pairs.metric == Metric::tanimoto &&
      histogram->bins > tensor::TanimotoBin::kMostBins) {
    return make_portable_engine(setup);
  }
  return std::make_unique<tensor::CudaEngine>(setup);
}

std::shared_ptr<const PackedInput> pack_for_cuda(const Device& device, const BitPairs& pairs) {
  return tensor::Scanner::pack_input(device, pairs);
}

}  // namespace everypair::detail
