// everypair within: the pairs that pass a limit, or their number for each row.
#include "everypair/cli/search_command.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kWithinTraits{.limit = SearchTraits::Limit::required, .sites = true};

void run_within(Run& run) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--count", {"--max-pairs", "--sites"});
  const std::int64_t max_pairs = arguments.integer("--max-pairs", 0).value_or(kDefaultMaxPairs);
  SearchTask read = read_search_task(run, kWithinTraits);
  if (arguments.has("--count")) {
    settle_tile_skipping(run, read.comparison);
  } else {
    read.task.max_pairs = max_pairs;
  }
  read.task.make_job = [&](const Context& context) {
    return arguments.has("--count") ? make_count_job(context, read.comparison)
                                    : make_within_job(context, read.comparison, max_pairs);
  };
  perform_with_sites(run, read);
}

}  // namespace

Command within_command() {
  return search_command({"within",
                         "Every pair that passes a limit.",
                         "everypair within inputs/hashes.txt --max-distance 10 -o pairs.tsv",
                         {{"--count", "", "Give only how many rows pass with each row."},
                          {"--max-pairs", "N", "Stop with status 2 where more pairs pass (default 1e10)."}},
                         run_within},
                        kWithinTraits);
}

}  // namespace everypair::detail
