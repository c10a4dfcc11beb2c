// everypair closest: the K nearest pairs overall.
#include "everypair/cli/search_command.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kClosestTraits{.limit = SearchTraits::Limit::optional, .sites = true};

void run_closest(Run& run) {
  const std::int64_t k = read_k(run.arguments());
  SearchTask read = read_search_task(run, kClosestTraits);
  read.task.make_job = [&](const Context& context) { return make_closest_job(context, read.comparison, k); };
  perform_with_sites(run, read);
}

}  // namespace

Command closest_command() {
  return search_command({"closest",
                         "The K nearest pairs overall.",
                         "everypair closest inputs/codes.txt -k 5",
                         {{"-k", "K", "How many pairs; ties go to the lower i, then the lower j."}},
                         run_closest},
                        kClosestTraits);
}

}  // namespace everypair::detail
