// everypair clusters: groups of rows that a limit joins.
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/search_command.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kClustersTraits{.limit = SearchTraits::Limit::required, .queries = false};

void run_clusters(Run& run) {
  const Arguments& arguments = run.arguments();
  Clustering clustering{ClusterMethod(arguments.choice("--method", kClusterMethodNames).value_or(0)),
                        arguments.integer("--min-samples", 1)};
  if (arguments.has("--prefer")) clustering.preferences.emplace();
  clustering.check();
  if (clustering.method == ClusterMethod::dbscan) allow_for_sweeps(run, "--method dbscan");
  if (clustering.method == ClusterMethod::leader) allow_for_sweeps(run, "--method leader");
  if (clustering.method == ClusterMethod::butina && arguments.has("--distance") && arguments.has("--part")) {
    refuse("--method butina with --distance takes no --part, since `merge` has no formula; use ranks or --checkpoint");
  }
  SearchTask read = read_search_task(run, kClustersTraits);
  if (clustering.preferences) clustering.preferences = read.preferences;
  settle_tile_skipping(run, read.comparison);
  warn_of_bridge(call_of(run), read.request, read.comparison, read.task.presentation.ids);
  read.task.make_job = [&](const Context& context) { return clustering.make_job(context, read.comparison); };
  perform(run, std::move(read.task));
}

}  // namespace

Command clusters_command() {
  return search_command(
      {"clusters",
       "Groups of rows that a limit joins.",
       "everypair clusters inputs/fingerprints.fps --min-similarity 0.65 --method butina",
       {{"--method", "NAME",
         "components (default): connected groups, named by their first rows. butina: RDKit's Butina "
         "clusters, named by their centres. dbscan: dense groups, named by their first core rows; noise is -1. "
         "leader: in order, a row becomes a centre unless one is within the limit, and else joins the first."},
        {"--prefer", "COLUMN", "For leader, take the rows by descending values of this column."},
        {"--min-samples", "M", "For dbscan, a core row has M rows within the limit, itself included."}},
       run_clusters},
      kClustersTraits);
}

}  // namespace everypair::detail
