// everypair knn: each row's K nearest.
#include <algorithm>

#include "everypair/cli/search_command.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kKnnTraits{.limit = SearchTraits::Limit::optional, .sites = true};

void run_knn(Run& run) {
  std::int64_t k = read_k(run.arguments());
  run.arguments().exclude("--self", {"--queries", "--query"});
  const bool self = run.arguments().has("--self");
  SearchTask read = read_search_task(run, kKnnTraits);
  settle_tile_skipping(run, read.comparison);
  // Only HDF5 shows the places that no row fills.
  if (result_format(run.arguments()) != OutputFormat::hdf5) {
    k = std::min(k, std::max<std::int64_t>(read.comparison.partners() + (self ? 1 : 0), 1));
  }
  read.task.make_job = [&](const Context& context) { return make_knn_job(context, read.comparison, k, self); };
  perform_with_sites(run, read);
}

}  // namespace

Command knn_command() {
  return search_command({"knn",
                         "Each row's K nearest, best first.",
                         "everypair knn inputs/codes.txt -k 3 -o neighbours.h5",
                         {{"-k", "K", "How many neighbours; ties go to the lower row."},
                          {"--self", "", "A row is its own first neighbour, and one of the K."}},
                         run_knn},
                        kKnnTraits);
}

}  // namespace everypair::detail
