// Butina's clusters as RDKit makes them. Rows are taken by descending number of neighbours, the later row first among
// equals.
//
// The first sweep only counts neighbours, since lists of them could grow as N^2. Each later sweep lists the neighbours
// of as many of the first open rows as a buffer is certain to hold.
#include "everypair/jobs/search/counter_fold.hpp"
#include "everypair/jobs/search/open_rows.hpp"
#include "everypair/jobs/search/sequence.hpp"
#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {
namespace {

// What a later sweep starts from.
struct CountedRows {
  OpenRows open;
  std::vector<RowNumber> counts;  // of their neighbours

  State save() const {
    State saved = open.save();
    saved["counts"] = Array(counts);
    return saved;
  }

  static CountedRows restore(const State& saved, std::int64_t all) {
    return {OpenRows::restore(saved, all), saved_rows(saved, "counts", entry(saved, "open").size(), all)};
  }

  static CountedRows of(std::span<const std::uint32_t> counts) {
    CountedRows all{{all_rows(std::ssize(counts))}};
    std::vector<RowNumber>& rows = all.open.rows;
    for (auto row = static_cast<RowNumber>(counts.size()); row-- > 0;) {
      if (counts[row] > 0) rows.push_back(row);
    }
    std::stable_sort(rows.begin(), rows.end(), [&](RowNumber a, RowNumber b) { return counts[a] > counts[b]; });
    for (const RowNumber row : rows) all.counts.push_back(counts[row]);
    return all;
  }

  // How many of the first rows have no more than so many edges to later ones. The last row has none.
  std::int64_t leading(std::int64_t edges) const {
    std::int64_t place = 0;
    for (; place + 1 < std::ssize(counts) && edges > 0; ++place) {
      edges -= std::min<std::int64_t>(counts[place], std::ssize(counts) - 1 - place);
    }
    return place;
  }

  void settle(EdgeFold& edges) {
    std::vector<RowNumber> kept = open.settle(edges);
    for (RowNumber& place : kept) place = counts[place];
    counts = std::move(kept);
  }
};

// Parts end with the first sweep, and `merge` has no input, so the rows travel with the recipe and `finish` does the
// later sweeps.
class NeighbourCountFold final : public CounterFold<std::uint32_t> {
 public:
  NeighbourCountFold(const Device& device, const Comparison& comparison)
      : CounterFold(device, comparison.input.count(), comparison.partners()), comparison_(comparison) {}

  using CounterFold::on_host;
  Reducer reducer() const override { return RowCounts{data()}; }

  State recipe() const override {
    State recipe = save_comparison(device(), comparison_);
    recipe["kind"] = Array::text("butina");
    return recipe;
  }

  void finish() override;
  Result result() override { return result_; }

 private:
  Comparison comparison_;
  Result result_;
};

class ButinaJob final : public SearchJob {
 public:
  ButinaJob(const Device& device, const Comparison& comparison)
      : SearchJob(device, comparison, RowCounts{}, {{"method", Array::text("butina")}}) {}

  double work_before(std::int64_t tile) const override {
    if (source_) return source_->work_before(tile);
    return later_ ? later_->work_before(tile) : 0;
  }

  void run(Tiles batch, Sink* sink) override {
    if (later_) return later_->run(batch, sink);
    source_->run({batch}, counts_->reducer());
    device_.fence();
  }

  Fold& fold() override {
    if (source_) return *counts_;
    return later_ ? static_cast<Fold&>(later_->fold()) : finished_;
  }

  // Nothing where the first sweep spares no pair.
  std::optional<std::uint64_t> pairs_evaluated() const override {
    if (source_) return source_->pairs_evaluated();
    if (!later_ || !evaluated_before_) return evaluated_before_;
    return *evaluated_before_ + later_->pairs_evaluated().value_or(0);
  }

  State conclude() override {
    if (source_) {
      const Array counts = counts_->on_host();
      return CountedRows::of(counts.as<const std::uint32_t>()).save();
    }
    if (!later_) return {};
    rows_.settle(later_->fold());
    return rows_.save();
  }

  Plan plan_next(const State& carried) override {
    if (source_) comparison_ = source_->on_device();
    evaluated_before_ = pairs_evaluated();
    source_.reset();
    later_.reset();
    rows_ = CountedRows::restore(carried, rows());
    const std::int64_t leading =
        rows_.leading(comparison_.buffer.value_or(EdgeJob::usual_edges(std::ssize(rows_.counts))));
    if (leading == 0) {
      finished_.held = rows_.open.result();
      return {};
    }
    later_ = std::make_unique<EdgeJob>(device_, subset_of(device_, comparison_, rows_.open.rows), leading, INT64_MAX);
    later_->load();
    return later_->plan();
  }

 private:
  std::int64_t rows() const { return comparison_.input.count(); }

  Needs own_needs() const override {
    const std::int64_t edges = std::min(EdgeJob::usual_edges(rows()) + rows(), comparison_.pairs());
    const std::int64_t both = 48 * rows() + 16 * edges + HitFinder::bytes(comparison_);
    return {.host = both, .device = both + comparison_.input.bytes(), .output = 16 * rows()};
  }

  void allocate_own() override { counts_ = std::make_unique<NeighbourCountFold>(device_, comparison_); }

  std::unique_ptr<NeighbourCountFold> counts_;
  CountedRows rows_;
  std::unique_ptr<EdgeJob> later_;
  std::optional<std::uint64_t> evaluated_before_;
  FinishedFold finished_;
};

void NeighbourCountFold::finish() {
  ButinaJob job(device(), comparison_);
  job.load();
  job.fold().absorb(save());
  Ranks alone;
  sweep(job, {}, alone, {});
  result_ = job.fold().result();
}

}  // namespace

std::unique_ptr<Job> make_butina_job(const Context& context, const Comparison& comparison) {
  need_undirected_limit(comparison);
  return std::make_unique<ButinaJob>(device_of(context), comparison);
}

std::unique_ptr<Fold> restore_butina(const Device& device, const State& recipe) {
  return std::make_unique<NeighbourCountFold>(device, restore_comparison(recipe));
}

}  // namespace everypair::detail
