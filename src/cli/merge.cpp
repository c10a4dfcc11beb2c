// `merge`: the whole run's result from its parts.
#include "everypair/cli/report.hpp"
#include "everypair/cli/run.hpp"
#include "everypair/cli/units.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/output_warnings.hpp"
#include "everypair/io/part_set.hpp"
#include "everypair/jobs/download.hpp"

namespace everypair::detail {
namespace {

std::unique_ptr<Fold> empty_fold_of(const PartSet& parts, const Context& context) {
  for (const Command& command : commands()) {
    if (command.name == parts.job().command && command.restore != nullptr) {
      return command.restore(context, parts.recipe());
    }
  }
  refuse("the parts are of the command `{}`, which this version lacks", parts.job().command);
}

void check_max_pairs(const PartSet& parts, const Arguments& arguments) {
  const std::optional<std::int64_t> of_parts = parts.max_pairs();
  const std::optional<std::int64_t> typed = arguments.integer("--max-pairs", 0);
  if (!of_parts) {
    if (typed) refuse("--max-pairs is for parts of `within` that list pairs");
    return;
  }
  if (const std::int64_t most = typed.value_or(*of_parts); parts.records() > most) {
    refuse(
        "the parts hold {} pairs, more than {}: group them with `clusters`, count them with `within --count`, or give "
        "merge a higher --max-pairs",
        parts.records(), most);
  }
}

void merge_parts(Run& run, const Context& context, const std::vector<std::string>& paths, const std::string& output) {
  PartSet parts(paths);
  output_format(output, parts.job().command);
  check_max_pairs(parts, run.arguments());
  if (parts.mixes_revisions()) {
    run.warn("the parts are of versions that round differently, so the last bits may differ from a whole run's");
  }
  if (run.arguments().has("--indices")) parts.presentation().ids = parts.presentation().query_ids = Labels();
  const std::unique_ptr<Fold> fold = empty_fold_of(parts, context);
  parts.for_each_fold([&](const State& saved) { fold->absorb(saved); });
  fold->finish();
  const Result result = download(context, fold->result());
  run.announce(result, parts.presentation().stacked_fields);
  const Result shown = parts.streams() ? Result{parts.stream_shape()} : result;
  for (const std::string& warning : output_warnings(output, shown, parts.presentation())) run.warn(warning);

  Provenance provenance = run.provenance();
  provenance["parts"] = std::to_string(paths.size());
  add_to_provenance(parts.job(), provenance);
  if (parts.streams()) {
    parts.write_stream(output, provenance);
  } else {
    write_result(output, result, parts.presentation(), provenance);
  }
  run.note(fmt::format("merged {} of `{}`", counted(std::ssize(paths), "part"), parts.job().command));
}

void run_merge(Run& run) {
  run.arguments().required("PART");
  const std::string output = run.arguments().text("-o").value_or("");
  output_format(output);
  const Context& context = run.context();
  run.ranks().agree([&] {
    if (run.ranks().is_root()) merge_parts(run, context, run.arguments().all("PART"), output);
  });
}

}  // namespace

Command merge_command() {
  return {
      .name = "merge",
      .summary = "Join the files that --part wrote into the whole run's result.",
      .example =
          "everypair knn inputs/codes.txt -k 3 --part 0/2 -o part-0.h5\n"
          "  everypair knn inputs/codes.txt -k 3 --part 1/2 -o part-1.h5\n"
          "  everypair merge part-*.h5 -o neighbours.tsv",
      .options = {{"PART", "", "Every part of one job, in any order.", Option::Kind::inputs},
                  {"-o", "FILE", "Write .h5, .npy, .tsv[.gz] or .csv[.gz]; without it, TSV goes to standard output."},
                  {"--indices", "", "Show row numbers even where the parts have ids."},
                  {"--max-pairs", "N",
                   "For `within`: stop with status 2 where there are more (default: the parts' limit)."}},
      .run = run_merge};
}

}  // namespace everypair::detail
