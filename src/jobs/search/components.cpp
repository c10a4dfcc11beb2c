// Connected components, by a union-find that takes each pair as it is found: no edge is stored.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/divisible_job.hpp"

namespace everypair::detail {
namespace {

class ForestFold final : public ReducerFold {
 public:
  ForestFold(const Device& device, std::int64_t rows)
      : device_(device),
        rows_(rows),
        parents_(device_.allocate<RowNumber>("search::parents", rows)),
        roots_(device_.allocate<std::int64_t>("search::roots", rows)) {
    clear();
  }

  Forest forest() const { return {parents_.data()}; }
  Reducer reducer() const override { return forest(); }
  State recipe() const override { return {{"kind", Array::text("components")}, {"rows", Array::scalar(rows_)}}; }

  State save() override {
    const Array all = device_.download(parents_.array());
    std::vector<RowNumber> rows;
    std::vector<RowNumber> parents;
    RowNumber row = 0;
    for (const RowNumber parent : all.as<const RowNumber>()) {
      if (parent != row) {
        rows.push_back(row);
        parents.push_back(parent);
      }
      ++row;
    }
    return {{"places", Array(std::move(rows))}, {"parents", Array(std::move(parents))}};
  }

  void absorb(const State& saved) override {
    const Array& places = saved_places(saved, rows_);
    const Array& parents = entry(saved, "parents", places.size());
    for (const RowNumber parent : parents.as<const RowNumber>()) {
      if (parent >= rows_) refuse("the saved state has a cluster that cannot be");
    }
    const Array from = device_.upload("search::saved_rows", places);
    const Array to = device_.upload("search::saved_parents", parents);
    device_.for_each("search::absorb_forest", places.size(),
                     AbsorbForest{forest(), from.data_if<RowNumber>(), to.data_if<RowNumber>()});
    device_.fence();
  }

  void clear() override { device_.for_each("search::clear_forest", rows_, MakeEachRowARoot{forest()}); }

  void finish() override {
    device_.for_each("search::list_roots", rows_, ListRoots{forest(), roots_.data()});
    device_.fence();
  }

  Result result() override { return cluster_result(roots_.array()); }

 private:
  Device device_;
  std::int64_t rows_;
  Buffer<RowNumber> parents_;
  Buffer<std::int64_t> roots_;
};

State renumber_forest(const State& saved, const PanelBlock& block) {
  return {{"places", rows_at(entry(saved, "places"), block.rows)},
          {"parents", rows_at(entry(saved, "parents"), block.rows)}};
}

}  // namespace

std::unique_ptr<Job> make_components_job(const Context& context, const Comparison& comparison) {
  need_undirected_limit(comparison);
  const Device device = device_of(context);
  const std::int64_t rows = comparison.input.count();
  const auto make_fold = [=](const auto&... /*unused*/) { return std::make_unique<ForestFold>(device, rows); };
  return std::make_unique<DivisibleJob>(
      device, comparison,
      ReducerSetup{.kind = Forest{},
                   .options = {{"method", Array::text("components")}},
                   .needs = {.host = 12 * rows, .device = 12 * rows, .output = 16 * rows},
                   .make_fold = make_fold},
      PanelReducer{
          .make_job = make_components_job, .make_fold = make_fold, .renumber = renumber_forest, .takes_repeats = true});
}

std::unique_ptr<Fold> restore_components(const Device& device, const State& recipe) {
  return std::make_unique<ForestFold>(device, saved_number(recipe, "rows", 1, kMostSearchRows));
}

}  // namespace everypair::detail
