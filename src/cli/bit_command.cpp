// The options of all bit commands, and their inputs.
#include "everypair/cli/bit_command.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "everypair/cli/text_reading.hpp"
#include "everypair/cli/units.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/bit_file.hpp"
#include "everypair/io/progress_files.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {
namespace {

// In the order of BitFormat.
const std::vector<std::string> kBitFormatNames{"bits", "hex", "uint64", "fps", "fasta", "packed"};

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
  options.integers_need_format = arguments.text("--metric") == metric_name(Metric::cosine);
  options.all_sites = arguments.has("--all-sites");
  options.count_sites = arguments.has("--min-sites");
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

std::optional<Metric> read_metric(const Arguments& arguments) {
  const std::optional<std::string> name = arguments.text("--metric");
  const std::optional<Metric> metric = name ? metric_named(*name) : std::nullopt;
  if (name && !metric) refuse("--metric must be one of {}, jaccard, not '{}'", fmt::join(kMetricNames, ", "), *name);
  for (const char* weight : {"--alpha", "--beta"}) {
    if (arguments.has(weight) == (metric == Metric::tversky)) continue;
    if (metric != Metric::tversky) refuse("{} needs --metric tversky", weight);
    refuse("--metric tversky needs --alpha A and --beta B, the weights of the bits that only i and only j has");
  }
  return metric;
}

// Refuses a mistyped number before any file is read, and so before the default metric is known.
void read_numbers(const Arguments& arguments, BitTraits traits, Comparison& comparison) {
  arguments.exclude("--max-distance", {"--min-similarity"});
  comparison.max_distance = arguments.integer("--max-distance", 0);
  comparison.min_similarity = arguments.text("--min-similarity");
  comparison.min_sites = arguments.integer("--min-sites", 0).value_or(0);
  comparison.alpha = arguments.text("--alpha");
  comparison.beta = arguments.text("--beta");
  check_metric({.metric = comparison.alpha ? Metric::tversky : Metric::tanimoto,
                .alpha = comparison.alpha,
                .beta = comparison.beta,
                .min_similarity = comparison.min_similarity});
  if (traits.limit == BitTraits::Limit::required && !comparison.max_distance && !comparison.min_similarity) {
    refuse("a limit is required: --max-distance D, or for a similarity such as tanimoto --min-similarity S");
  }
}

Metric default_metric(BitFormat format) {
  if (format == BitFormat::fasta) return Metric::snp;
  return format == BitFormat::fps ? Metric::tanimoto : Metric::hamming;
}

void check_fit(const Arguments& arguments, Metric metric, BitFormat format) {
  const std::string& path = arguments.required("FILE");
  const std::string name = arguments.text("--metric").value_or(metric_name(metric));
  if (format == BitFormat::fasta && metric != Metric::snp) {
    refuse("{} holds sequences, which take --metric snp; with --all-sites it counts every difference", path);
  }
  if (format != BitFormat::fasta && metric == Metric::snp) {
    refuse("--metric snp needs aligned sequences in FASTA or PHYLIP, but {} holds bit vectors", path);
  }
  for (const char* option : {"--all-sites", "--min-sites"}) {
    if (arguments.has(option) && metric != Metric::snp) refuse("{} is for sequences, but {} holds bits", option, path);
  }
  if (is_similarity(metric) && arguments.has("--max-distance")) {
    refuse("{} is compared by {}, whose limit is --min-similarity; --max-distance needs --metric hamming", path, name);
  }
  if (!is_similarity(metric) && arguments.has("--min-similarity")) {
    refuse(
        "{} is compared by {}, whose limit is --max-distance; --min-similarity needs --metric tanimoto or another "
        "similarity",
        path, name);
  }
}

void read_skips(Run& run, const Array& groups, Comparison& comparison) {
  const std::int64_t rows = comparison.input.bits.rows;
  if (groups.size() > 0) comparison.groups = groups.slice(0, rows);
  if (groups.size() > rows) comparison.query_groups = groups.slice(rows, groups.size() - rows);
  if (const auto path = run.arguments().text("--skip")) {
    comparison.skip = read_index_list(*path, {comparison.rows().bits.rows, rows}, run.arguments().has("--one-based"),
                                      run.ranks(), [&](const std::string& message) { run.warn(message); });
  }
}

std::string describe_comparison(const Comparison& comparison) {
  const bool sequences = comparison.metric == Metric::snp;
  const std::int64_t queries = comparison.rows().bits.rows;
  return fmt::format(
      "{}{} of {}, by {}",
      comparison.queries ? fmt::format("{} {} against ", queries, queries == 1 ? "query" : "queries") : "",
      counted(comparison.input.bits.rows, sequences ? "sequence" : "row"),
      counted(comparison.width(), sequences ? "site" : "bit"), metric_name(comparison.metric));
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
  BitTask read;
  Comparison& comparison = read.comparison;
  check_files(arguments);
  const std::optional<Metric> metric = read_metric(arguments);
  read_numbers(arguments, traits, comparison);
  BitInputs inputs = read_bits(arguments.required("FILE"), reading_options(arguments), run.ranks());
  comparison.metric = metric.value_or(default_metric(inputs.format));
  check_fit(arguments, comparison.metric, inputs.format);
  for (const std::string& warning : inputs.warnings) run.warn(warning);

  Presentation& presentation = read.task.presentation;
  presentation.ids = std::exchange(inputs.input.ids, {});
  presentation.has_queries = inputs.queries.has_value();
  if (inputs.queries) presentation.query_ids = std::exchange(inputs.queries->ids, {});
  comparison.input = std::move(inputs.input);
  comparison.queries = std::move(inputs.queries);
  read_skips(run, inputs.groups, comparison);
  comparison.portable = arguments.has("--portable");
  run.note(describe_comparison(comparison));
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
