// Butina's clusters as RDKit makes them. Rows are taken by descending number of neighbours, the later row first among
// equals; one that no cluster holds yet becomes a centre, and takes those of its neighbours that none holds.
//
// The first sweep only counts neighbours, since lists of them could grow as N^2. Each later sweep puts the rows that
// are still open in that order, and lists the neighbours of as many of the first as a buffer is certain to hold.
#include <numeric>

#include "everypair/jobs/search/counter_fold.hpp"
#include "everypair/jobs/search/stream.hpp"
#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {
namespace {

// What a later sweep starts from.
struct OpenRows {
  std::vector<RowNumber> centres;  // of every row; its own number until one takes it
  std::vector<RowNumber> rows;     // in the order in which they may become centres
  std::vector<RowNumber> counts;   // of their neighbours

  State save() const { return {{"centres", Array(centres)}, {"open", Array(rows)}, {"counts", Array(counts)}}; }

  static OpenRows restore(const State& saved, std::int64_t all) {
    const auto numbers = [&](const char* name, std::int64_t size) {
      const auto values = entry(saved, name, size).as<const RowNumber>();
      if (!values.empty() && std::ranges::max(values) >= all) refuse("the saved state has a row that cannot be");
      return std::vector(values.begin(), values.end());
    };
    return {numbers("centres", all), numbers("open", -1), numbers("counts", entry(saved, "open").size())};
  }

  static OpenRows of(std::span<const std::uint32_t> counts) {
    OpenRows open{std::vector<RowNumber>(counts.size())};
    std::iota(open.centres.begin(), open.centres.end(), 0);
    for (auto row = static_cast<RowNumber>(counts.size()); row-- > 0;) {
      if (counts[row] > 0) open.rows.push_back(row);
    }
    std::stable_sort(open.rows.begin(), open.rows.end(),
                     [&](RowNumber a, RowNumber b) { return counts[a] > counts[b]; });
    for (const RowNumber row : open.rows) open.counts.push_back(counts[row]);
    return open;
  }

  // How many of the first rows have no more than so many edges to later ones. The last row has none.
  std::int64_t leading(std::int64_t edges) const {
    std::int64_t place = 0;
    for (; place + 1 < std::ssize(rows) && edges > 0; ++place) {
      edges -= std::min<std::int64_t>(counts[place], std::ssize(rows) - 1 - place);
    }
    return place;
  }

  // `edges` are all those of the `leading` rows, as the `pair_index` of their places, ascending.
  OpenRows after(std::int64_t leading, std::span<const std::uint64_t> edges) const {
    OpenRows next{centres};
    const auto is_open = [&](RowNumber place) { return next.centres[rows[place]] == rows[place]; };
    for (const std::uint64_t edge : edges) {
      if (is_open(i_of(edge)) && is_open(j_of(edge))) next.centres[rows[j_of(edge)]] = rows[i_of(edge)];
    }
    for (auto place = static_cast<RowNumber>(leading); place < rows.size(); ++place) {
      if (!is_open(place)) continue;
      next.rows.push_back(rows[place]);
      next.counts.push_back(counts[place]);
    }
    return next;
  }
};

// The fold of the later sweeps. After the last, no row is open.
struct EdgeFold final : Fold {
  OpenRows open;
  std::vector<std::uint64_t> edges;

  State recipe() const override { return {}; }
  State save() override { return {{"edges", Array::borrow(edges.data(), std::ssize(edges))}}; }
  void clear() override { edges = {}; }

  void absorb(const State& saved) override {
    for (const std::uint64_t edge : entry(saved, "edges").as<const std::uint64_t>()) {
      if (i_of(edge) >= j_of(edge) || j_of(edge) >= open.rows.size())
        refuse("the saved state has a pair that cannot be");
      edges.push_back(edge);
    }
  }

  Result result() override {
    const Array centres(std::vector<std::int64_t>(open.centres.begin(), open.centres.end()));
    return {{Layout::rows, {{"cluster", Type::i64, Role::input_row}}, centres.size()}, {centres}};
  }
};

// The fold of the first sweep. Parts end there, and `merge` has no input, so the rows travel with the recipe and
// `finish` does the later sweeps.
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
    return tiles_ ? tiles_->work_before(tile) : source_->work_before(tile);
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    if (!later_) {
      source_->run({batch}, counts_->reducer());
      return device_.fence();
    }
    for (PairWalk walk = tiles_->walk_of(batch); !walk.done();) {
      for (const Hit& hit : finder_->on_host(finder_->next(*source_, walk)))
        later_->edges.push_back(pair_index(hit.i, hit.j));
    }
  }

  Fold& fold() override { return later_ ? static_cast<Fold&>(*later_) : *counts_; }

  // Nothing where the first sweep spares no pair.
  std::optional<std::uint64_t> pairs_evaluated() const override {
    if (!later_) return source_->pairs_evaluated();
    if (!source_ || !evaluated_before_) return evaluated_before_;
    return *evaluated_before_ + source_->pairs_evaluated().value_or(0);
  }

  State conclude() override {
    if (!later_) {
      const Array counts = counts_->on_host();
      return OpenRows::of(counts.as<const std::uint32_t>()).save();
    }
    if (leading_ == 0) return {};
    if (!std::ranges::is_sorted(later_->edges)) std::ranges::sort(later_->edges);
    return later_->open.after(leading_, later_->edges).save();
  }

  Plan plan_next(const State& carried) override {
    if (!later_) comparison_ = source_->on_device();
    evaluated_before_ = pairs_evaluated();
    source_.reset();
    later_ = std::make_unique<EdgeFold>();
    later_->open = OpenRows::restore(carried, rows());
    leading_ = later_->open.leading(comparison_.buffer.value_or(most_edges(std::ssize(later_->open.rows))));
    if (leading_ == 0) return {};
    Comparison open = subset_of(device_, comparison_, later_->open.rows);
    if (4 * leading_ < open.input.count()) open.skipping = TileSkipping::never;  // too few to repay ordering all
    source_ = make_source(device_, open, HitFinder::kind(comparison_));
    source_->load();
    if (!finder_) finder_ = std::make_unique<HitFinder>(device_, comparison_);
    tiles_ = std::make_unique<RowTiles>(open, false);
    Plan plan = tiles_->plan(source_->plan());
    plan.tiles = leading_;
    return plan;
  }

 private:
  std::int64_t rows() const { return comparison_.input.count(); }

  // A sweep gathers and packs the open rows again, which takes as long as a few edges each. More would be wasted on
  // leading rows that an earlier one takes.
  static std::int64_t most_edges(std::int64_t open_rows) { return std::max<std::int64_t>(8 * open_rows, 1 << 17); }

  Needs own_needs() const override {
    const std::int64_t edges = std::min(most_edges(rows()) + rows(), comparison_.pairs());
    const std::int64_t both = 48 * rows() + 16 * edges + HitFinder::bytes(comparison_);
    return {.host = both, .device = both + comparison_.input.bytes(), .output = 16 * rows()};
  }

  void allocate_own() override { counts_ = std::make_unique<NeighbourCountFold>(device_, comparison_); }

  std::unique_ptr<NeighbourCountFold> counts_;
  std::unique_ptr<EdgeFold> later_;
  std::unique_ptr<RowTiles> tiles_;
  std::unique_ptr<HitFinder> finder_;
  std::int64_t leading_ = 0;
  std::optional<std::uint64_t> evaluated_before_;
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
