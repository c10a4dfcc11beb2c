// Loading, planning and identity of the searches.
#include "everypair/jobs/search/search_job.hpp"

#include "everypair/core/fail.hpp"
#include "everypair/jobs/points/source.hpp"
#include "everypair/jobs/search/sites.hpp"
#include "everypair/sweep/tally.hpp"

namespace everypair::detail {

Needs SearchJob::needs() const {
  Needs needs = own_needs();
  needs.device += source_->bytes();
  return kOnHost ? Needs{.host = needs.device, .output = needs.output} : needs;
}

void SearchJob::load() {
  source_->load();
  allocate_own();
  device_.fence();
}

Plan SearchJob::plan() {
  const EnginePlan plan = source_->plan();
  tiling_ = plan.tiling;
  return {plan.tiles, plan.first_batch, static_cast<std::uint64_t>(comparison_.pairs()), plan.kernel};
}

State SearchJob::identity() {
  State identity = source_->identity();
  identity.insert(options_.begin(), options_.end());
  identity["tiling"] = Array::text(tiling_);
  return identity;
}

Plan ReducerJob::plan() {
  Plan plan = SearchJob::plan();
  plan.warms_up = is_one_of<PackedLists, WideLists>(setup_.kind);
  return plan;
}

void ReducerJob::run(Tiles batch, Sink* /*sink*/) {
  source_->run({batch}, fold_->reducer());
  device_.fence();
}

void ReducerJob::flush() {
  source_->flush(fold_->reducer());
  device_.fence();
}

void need_limit(const Comparison& comparison) {
  if (!comparison.max_distance && !comparison.min_similarity) {
    refuse("a maximum distance or a minimum similarity is required");
  }
}

void need_undirected(const Comparison& comparison, const char* who_needs) {
  if (comparison.is_symmetric()) return;
  if (comparison.formula) {
    refuse("{} a distance that is the same both ways, and this formula cannot be shown to be", who_needs);
  }
  refuse("{} a similarity that is the same both ways, so tversky's alpha and beta must be equal", who_needs);
}

void need_undirected_limit(const Comparison& comparison) {
  need_limit(comparison);
  need_undirected(comparison, "clusters need");
}

Result cluster_result(const Array& clusters) {
  return {{Layout::rows, {{"cluster", Type::i64, Role::input_row}}, clusters.size()}, {clusters}};
}

void Clustering::check() const {
  if (method == ClusterMethod::dbscan && !min_samples) {
    refuse("dbscan needs --min-samples, the rows within the limit that make a row a core, itself included");
  }
  if (method != ClusterMethod::dbscan && min_samples) refuse("--min-samples is for the method dbscan");
  if (method != ClusterMethod::leader && preferences) refuse("--prefer is for the method leader");
}

std::unique_ptr<Job> Clustering::make_job(const Context& context, const Comparison& comparison) const {
  check();
  if (min_samples) return make_dbscan_job(context, comparison, *min_samples);
  if (method == ClusterMethod::leader) return make_leader_job(context, comparison, preferences.value_or(Array()));
  return (method == ClusterMethod::butina ? make_butina_job : make_components_job)(context, comparison);
}

std::unique_ptr<Fold> restore_search_fold(const Context& context, const State& recipe) {
  if (!recipe.contains("kind")) return std::make_unique<Tally>(recipe);
  const std::string kind = text(recipe, "kind");
  if (kind == "neighbours") return restore_neighbours(device_of(context), recipe);
  if (kind == "closest") return restore_closest(device_of(context), recipe);
  if (kind == "counts") return restore_counts(device_of(context), recipe);
  if (kind == "histogram") return restore_histogram(device_of(context), recipe);
  if (kind == "weighted histogram") return restore_weighted_histogram(recipe);
  if (kind == "components") return restore_components(device_of(context), recipe);
  if (kind == "butina") return restore_butina(device_of(context), recipe);
  if (kind == "with sites") return restore_with_sites(context, recipe);
  refuse("the saved state is of an unknown kind");
}

}  // namespace everypair::detail
