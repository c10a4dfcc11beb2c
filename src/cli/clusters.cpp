// everypair clusters: groups of rows that a limit joins.
#include "everypair/cli/bit_command.hpp"
#include "everypair/io/read/bridging.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

constexpr BitTraits kClustersTraits{.limit = BitTraits::Limit::required, .queries = false};

void warn_of_bridge(const Run& run, const BitTask& read) {
  const Comparison& comparison = read.comparison;
  if (comparison.metric != Metric::snp || !comparison.max_distance || run.arguments().has("--min-sites")) return;
  const std::optional<Bridge> bridge = find_bridge(comparison.input, *comparison.max_distance);
  if (!bridge) return;
  const Labels& ids = read.task.presentation.ids;
  run.warn(fmt::format(
      "{} joins {} and {}, which are {} apart, since its unknown sites are taken to match anything; "
      "--min-sites N lets only pairs pass that can be compared at N sites",
      shown(ids[bridge->row]), shown(ids[bridge->one]), shown(ids[bridge->other]), counted(bridge->distance, "SNP")));
}

void run_clusters(Run& run) {
  const bool butina = run.arguments().choice("--method", {"components", "butina"}) == 1;
  BitTask read = read_bit_task(run, kClustersTraits);
  if (run.ranks().is_root()) warn_of_bridge(run, read);
  read.task.make_job = [&](const Context& context) {
    return butina ? make_butina_job(context, read.comparison) : make_components_job(context, read.comparison);
  };
  perform(run, std::move(read.task));
}

}  // namespace

Command clusters_command() {
  return bit_command({"clusters",
                      "Groups of bit vectors that a limit joins.",
                      "everypair clusters inputs/fingerprints.fps --min-similarity 0.65 --method butina",
                      {{"--method", "NAME",
                        "components (default): connected groups, named by their first rows. butina: RDKit's Butina "
                        "clusters, named by their centres."}},
                      run_clusters},
                     kClustersTraits);
}

}  // namespace everypair::detail
