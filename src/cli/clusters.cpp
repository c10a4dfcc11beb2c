// everypair clusters: groups of rows that a limit joins.
#include <algorithm>

#include "everypair/cli/bit_command.hpp"
#include "everypair/io/read/bridging.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

constexpr BitTraits kClustersTraits{.limit = BitTraits::Limit::required, .queries = false};

bool is_left_out(const Comparison& comparison, std::int64_t i, std::int64_t j) {
  const auto numbers = [](const Array& array) { return std::span(array.data_if<std::int64_t>(), array.size()); };
  const auto listed = numbers(comparison.skip);
  for (std::size_t n = 0; n < listed.size(); n += 2) {
    if (std::minmax(listed[n], listed[n + 1]) == std::minmax(i, j)) return true;
  }
  const auto groups = numbers(comparison.groups);
  return !groups.empty() && groups[i] == groups[j];
}

void warn_of_bridge(const Run& run, const BitTask& read) {
  const Comparison& comparison = read.comparison;
  if (comparison.metric != Metric::snp || !comparison.max_distance || run.arguments().has("--min-sites")) return;
  const std::optional<Bridge> bridge = find_bridge(comparison.input, *comparison.max_distance);
  if (!bridge || is_left_out(comparison, bridge->row, bridge->one) ||
      is_left_out(comparison, bridge->row, bridge->other)) {
    return;
  }
  const Labels& ids = read.task.presentation.ids;
  run.warn(fmt::format(
      "{} joins {} and {}, which are {} apart, since its unknown sites are taken to match anything; "
      "--min-sites N lets only pairs pass that can be compared at N sites",
      shown(ids[bridge->row]), shown(ids[bridge->one]), shown(ids[bridge->other]), counted(bridge->distance, "SNP")));
}

void run_clusters(Run& run) {
  const bool butina = run.arguments().choice("--method", {"components", "butina"}) == 1;
  BitTask read = read_bit_task(run, kClustersTraits);
  settle_tile_skipping(run, read.comparison);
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
