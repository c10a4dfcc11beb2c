// everypair tree: the minimum spanning tree, or its single-linkage dendrogram.
#include "everypair/cli/search_command.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kTreeTraits{
    .limit = SearchTraits::Limit::optional, .queries = false, .sites = true, .parts = false};

void run_tree(Run& run) {
  allow_for_sweeps(run, "tree");
  SearchTask read = read_search_task(run, kTreeTraits);
  read.task.make_job = [&](const Context& context) { return make_tree_job(context, read.comparison); };
  perform_with_sites(run, read);
}

}  // namespace

Command tree_command() {
  return search_command({"tree",
                         "The minimum spanning tree; -o FILE.nwk writes its single-linkage dendrogram.",
                         "everypair tree inputs/isolates.fasta -o outbreak.nwk",
                         {},
                         run_tree},
                        kTreeTraits);
}

}  // namespace everypair::detail
