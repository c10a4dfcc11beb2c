// everypair pick: a diverse subset, by MaxMin.
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/search_command.hpp"
#include "everypair/front/pick_input.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kPickTraits{.queries = false, .skips = false, .parts = false};

void run_pick(Run& run) {
  const Arguments& arguments = run.arguments();
  PickRequest picks{.k = read_k(arguments)};
  allow_for_sweeps(run, "pick");
  Call call = call_of(run);
  SearchRequest request = read_search_request(run, kPickTraits, call);
  request.reading.queries = arguments.text("--have");
  Task task;
  const Comparison comparison = read_picking(call, request, task.presentation, picks);
  if (const auto first = arguments.text("--first"); first && !call.compile_only) {
    const Labels none;
    picks.first = find_first_pick(*first, arguments.has("--indices") ? none : task.presentation.ids, comparison);
  }
  task.make_job = [&](const Context& context) { return make_pick_job(context, comparison, picks); };
  perform(run, std::move(task));
}

}  // namespace

Command pick_command() {
  return search_command(
      {"pick",
       "K rows that are far from each other, by MaxMin.",
       "everypair pick inputs/fingerprints.fps -k 3",
       {{"-k", "K", "How many rows; each is the farthest from all before it, and ties go to the lower row."},
        {"--first", "ROW", "The first pick, by its id or its number from 0 (default: row 0)."},
        {"--have", "FILE", "Start from these rows, which are held already.", Option::Kind::input}},
       run_pick},
      kPickTraits);
}

}  // namespace everypair::detail
