// everypair clusters: groups of rows that a limit joins.
#include "everypair/cli/bit_command.hpp"
#include "everypair/cli/formula_input.hpp"

namespace everypair::detail {
namespace {

constexpr BitTraits kClustersTraits{.limit = BitTraits::Limit::required, .queries = false};

void run_clusters(Run& run) {
  const bool butina = run.arguments().choice("--method", {"components", "butina"}) == 1;
  BitTask read = read_bit_task(run, kClustersTraits);
  settle_tile_skipping(run, read.comparison);
  warn_of_bridge(call_of(run), read.request, read.comparison, read.task.presentation.ids);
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
