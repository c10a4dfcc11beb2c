// The options of all bit commands, and their inputs.
#include "everypair/cli/bit_command.hpp"

#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/progress_files.hpp"

namespace everypair::detail {
namespace {

BitOptions reading_options(const Arguments& arguments) {
  arguments.exclude("--query", {"--queries"});
  BitOptions options;
  if (const auto format = arguments.choice("--format", kBitFormatNames)) options.format = BitFormat(*format);
  options.width = arguments.integer("--bits", 1);
  options.column = arguments.text("--column").value_or("");
  options.id = arguments.text("--id").value_or("");
  options.queries = arguments.text("--queries");
  options.query = arguments.text("--query");
  options.skip_same = arguments.text("--skip-same").value_or("");
  if (arguments.text("--skip-same") == "") refuse("--skip-same needs the name of a column");
  options.groups = arguments.text("--groups");
  options.query_groups = arguments.text("--query-groups");
  options.all_sites = arguments.has("--all-sites");
  options.text = text_options(arguments);
  options.queries_have_header = queries_have_header(arguments);
  // These record the checksum of the rows.
  options.any_bit_order =
      !arguments.has("--checkpoint") && !arguments.has("--part") && result_format(arguments) != OutputFormat::hdf5;
  return options;
}

void check_files(const Arguments& arguments) {
  arguments.need("--one-based", {"--skip"});
  std::vector<std::string> piped;
  for (const char* name : {"FILE", "--queries", "--groups", "--query-groups", "--skip"}) {
    if (arguments.text(name) == "-") piped.emplace_back(name);
  }
  if (piped.size() > 1) refuse("{} and {} cannot both be standard input", piped[0], piped[1]);
}

}  // namespace

Command bit_command(Command command, BitTraits traits) {
  std::vector<Option>& options = command.options;
  options.insert(options.begin(),
                 {"FILE", "", "Bit vectors or aligned sequences; - reads standard input.", Option::Kind::input});
  if (traits.limit != BitTraits::Limit::none) {
    options.insert(
        options.end(),
        {{"--max-distance", "D", "Only pairs at most this far apart pass (hamming and snp)."},
         {"--min-similarity", "S", "Only pairs at least this similar pass (the other metrics); exact as typed."},
         {"--min-sites", "N", "Only sequences that can be compared at N sites or more pass."}});
  }
  if (traits.queries) {
    options.insert(options.end(),
                   {{"--queries", "FILE", "Pair these rows (i) with the input's (j).", Option::Kind::input},
                    {"--query", "VECTOR", "The same for one query, typed as the input's vectors are, with no label."},
                    query_header_option()});
  }
  if (traits.skips) {
    options.insert(options.end(),
                   {{"--skip", "FILE", "Leave out these pairs: two row numbers a line.", Option::Kind::input},
                    {"--one-based", "", "Numbers in that file start at 1."},
                    {"--skip-same", "COLUMN", "Leave out pairs with equal values in this column."},
                    {"--groups", "FILE", "The same from a file: a label a line, no header.", Option::Kind::input}});
    if (traits.queries) options.push_back({"--query-groups", "FILE", "The queries' labels.", Option::Kind::input});
  }
  options.insert(options.end(),
                 {{"--metric", "NAME",
                   "hamming, snp, tanimoto (also jaccard), dice, cosine or tversky (default: tanimoto for FPS, snp for "
                   "sequences, else hamming)."},
                  {"--alpha", "A", "For tversky, the weight of the bits that only row i has; exact as typed."},
                  {"--beta", "B", "The same for row j. Where A and B differ, both orders of a pair count."},
                  {"--all-sites", "", "For snp, count any two differing characters but '.', as protein needs."},
                  {"--format", "NAME", "bits, hex, uint64, fps, fasta or packed (default: as each file looks)."},
                  {"--bits", "N", "The true width of padded rows, or of numbers without their leading zeros."},
                  {"--column", "NAME", "Take the vectors from this column, by name or as '#3'."},
                  {"--id", "NAME", "Take the labels from this column, by name or as '#1'."},
                  header_option(),
                  {"--portable", "", "Use the portable kernel in place of the tuned one; the result is the same."}});
  command.restore = restore_search_fold;
  return command;
}

BitTask read_bit_task(Run& run, BitTraits traits) {
  const Arguments& arguments = run.arguments();
  check_files(arguments);
  BitTask read{{.input = arguments.required("FILE"),
                .reading = reading_options(arguments),
                .metric = arguments.text("--metric"),
                .alpha = arguments.text("--alpha"),
                .beta = arguments.text("--beta"),
                .min_similarity = arguments.text("--min-similarity"),
                .max_distance = arguments.integer("--max-distance", 0),
                .min_sites = arguments.integer("--min-sites", 0),
                .needs_limit = traits.limit == BitTraits::Limit::required,
                .skip = arguments.text("--skip"),
                .one_based = arguments.has("--one-based"),
                .portable = arguments.has("--portable")}};
  read.comparison = read_search(call_of(run), read.request, read.task.presentation).comparison;
  return read;
}

void settle_tile_skipping(Run& run, Comparison& comparison) {
  if (run.arguments().has("--part")) comparison.skipping = TileSkipping::never;
  const std::optional<std::string> path = run.arguments().text("--checkpoint");
  if (!path || !is_similarity(comparison.metric)) return;
  const State begun = run.ranks().from_root([&]() -> State {
    const std::optional<JobRecord> job = job_of_checkpoint(*path);
    if (!job) return {};
    return {{job->identity.contains(kTilePlanName) ? "listed" : "whole", Array()}};
  });
  if (!begun.empty()) comparison.skipping = begun.contains("listed") ? TileSkipping::always : TileSkipping::never;
}

std::int64_t read_k(const Arguments& arguments) {
  const std::optional<std::int64_t> k = arguments.integer("-k", 1);
  if (!k) refuse("-k is required");
  return *k;
}

OutputFormat result_format(const Arguments& arguments) { return output_format(arguments.text("-o").value_or("")); }

}  // namespace everypair::detail
