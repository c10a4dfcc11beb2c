// Connected components, by a union-find that takes each pair as it is found: no edge is stored.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/bit_job.hpp"
#include "everypair/kernels/bits/fold_steps.hpp"

namespace everypair::detail {
namespace {

class ForestFold final : public Fold {
 public:
  ForestFold(const Device& device, std::int64_t rows)
      : device_(device),
        rows_(rows),
        parents_(device_.allocate<RowNumber>("bits::parents", rows)),
        roots_(device_.allocate<std::int64_t>("bits::roots", rows)) {
    clear();
  }

  Forest forest() const { return {parents_.data()}; }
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
    const Array from = device_.upload("bits::saved_rows", places);
    const Array to = device_.upload("bits::saved_parents", parents);
    device_.for_each("bits::absorb_forest", places.size(),
                     AbsorbForest{forest(), from.data_if<RowNumber>(), to.data_if<RowNumber>()});
    device_.fence();
  }

  void clear() override { device_.for_each("bits::plant_forest", rows_, PlantForest{forest()}); }

  void finish() override {
    device_.for_each("bits::list_roots", rows_, ListRoots{forest(), roots_.data()});
    device_.fence();
  }

  Result result() override {
    return {{Layout::rows, {{"cluster", Type::i64, Role::input_row}}, rows_}, {roots_.array()}};
  }

 private:
  Device device_;
  std::int64_t rows_;
  Buffer<RowNumber> parents_;
  Buffer<std::int64_t> roots_;
};

class ComponentsJob final : public BitJob {
 public:
  ComponentsJob(const Context& context, const Comparison& comparison)
      : BitJob(context, comparison, BitWork::components) {}

  void run(Tiles batch, Sink* /*sink*/) override {
    search_.engine().components(batch, fold_->forest());
    search_.device().fence();
  }

  Fold& fold() override { return *fold_; }

 private:
  std::int64_t rows() const { return search_.pairs().input.rows; }
  Needs own_needs() const override { return {.host = 12 * rows(), .device = 12 * rows(), .output = 16 * rows()}; }
  void allocate_own() override { fold_ = std::make_unique<ForestFold>(search_.device(), rows()); }
  State options() const override { return {{"method", Array::text("components")}}; }

  std::unique_ptr<ForestFold> fold_;
};

}  // namespace

std::unique_ptr<Job> make_components_job(const Context& context, const Comparison& comparison) {
  need_limit(comparison);
  return std::make_unique<ComponentsJob>(context, comparison);
}

std::unique_ptr<Fold> restore_components(const Device& device, const State& recipe) {
  return std::make_unique<ForestFold>(device, saved_number(recipe, "rows", 1, kMostBitRows));
}

}  // namespace everypair::detail
