// The options of all bit commands, and their inputs.
#include "everypair/cli/bit_command.hpp"

#include <utility>

#include "everypair/cli/text_reading.hpp"
#include "everypair/cli/units.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/bit_file.hpp"
#include "everypair/jobs/bits/comparison.hpp"

namespace everypair::detail {
namespace {

// In the order of Metric and BitFormat.
const std::vector<std::string> kMetricNames{"hamming", "tanimoto", "snp"};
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
  options.all_sites = arguments.has("--all-sites");
  options.count_sites = arguments.has("--min-sites");
  options.text = text_options(arguments);
  options.queries_have_header = queries_have_header(arguments);
  // These record the checksum of the rows.
  options.any_bit_order =
      !arguments.has("--checkpoint") && !arguments.has("--part") && result_format(arguments) != OutputFormat::hdf5;
  return options;
}

// Before any file is read.
void read_limit(const Arguments& arguments, BitTraits traits, Comparison& comparison) {
  arguments.exclude("--max-distance", {"--min-similarity"});
  comparison.max_distance = arguments.integer("--max-distance", 0);
  comparison.min_similarity = arguments.text("--min-similarity");
  comparison.min_sites = arguments.integer("--min-sites", 0).value_or(0);
  if (comparison.min_similarity) least_fraction(*comparison.min_similarity, 1);
  if (traits.limit == BitTraits::Limit::required && !comparison.max_distance && !comparison.min_similarity) {
    refuse("a limit is required: --max-distance D, or for tanimoto --min-similarity S");
  }
}

Metric default_metric(BitFormat format) {
  if (format == BitFormat::fasta) return Metric::snp;
  return format == BitFormat::fps ? Metric::tanimoto : Metric::hamming;
}

void check_metric(const Arguments& arguments, Metric metric, BitFormat format) {
  const std::string& path = arguments.required("FILE");
  const std::string& name = kMetricNames[static_cast<int>(metric)];
  if (format == BitFormat::fasta && metric != Metric::snp) {
    refuse("{} holds sequences, which take --metric snp; with --all-sites it counts every difference", path);
  }
  if (format != BitFormat::fasta && metric == Metric::snp) {
    refuse("--metric snp needs aligned sequences in FASTA or PHYLIP, but {} holds bit vectors", path);
  }
  for (const char* option : {"--all-sites", "--min-sites"}) {
    if (arguments.has(option) && metric != Metric::snp) refuse("{} is for sequences, but {} holds bits", option, path);
  }
  if (metric == Metric::tanimoto && arguments.has("--max-distance")) {
    refuse("{} is compared by tanimoto, whose limit is --min-similarity; --max-distance needs --metric hamming", path);
  }
  if (metric != Metric::tanimoto && arguments.has("--min-similarity")) {
    refuse("{} is compared by {}, whose limit is --max-distance; --min-similarity needs --metric tanimoto", path, name);
  }
}

std::string describe_comparison(const Comparison& comparison) {
  const bool sequences = comparison.metric == Metric::snp;
  const std::int64_t queries = comparison.rows().bits.rows;
  return fmt::format(
      "{}{} of {}, by {}",
      comparison.queries ? fmt::format("{} {} against ", queries, queries == 1 ? "query" : "queries") : "",
      counted(comparison.input.bits.rows, sequences ? "sequence" : "row"),
      counted(comparison.width(), sequences ? "site" : "bit"), kMetricNames[static_cast<int>(comparison.metric)]);
}

}  // namespace

Command bit_command(Command command, BitTraits traits) {
  std::vector<Option>& options = command.options;
  options.insert(options.begin(),
                 {"FILE", "", "Bit vectors or aligned sequences; - reads standard input.", Option::Kind::input});
  if (traits.limit != BitTraits::Limit::none) {
    options.insert(options.end(),
                   {{"--max-distance", "D", "Only pairs at most this far apart pass (hamming and snp)."},
                    {"--min-similarity", "S", "Only pairs at least this similar pass (tanimoto); exact as typed."},
                    {"--min-sites", "N", "Only sequences that can be compared at N sites or more pass."}});
  }
  if (traits.queries) {
    options.insert(options.end(),
                   {{"--queries", "FILE", "Pair these rows (i) with the input's (j).", Option::Kind::input},
                    {"--query", "VECTOR", "The same for one query, typed as the input's vectors are, with no label."},
                    query_header_option()});
  }
  options.insert(
      options.end(),
      {{"--metric", "NAME", "hamming, tanimoto or snp (default: tanimoto for FPS, snp for sequences, else hamming)."},
       {"--all-sites", "", "For snp, count any two differing characters but '.', as protein needs."},
       {"--format", "NAME", "bits, hex, uint64, fps, fasta or packed (default: as each file looks)."},
       {"--bits", "N", "The true width of padded rows, or of numbers without their leading zeros."},
       {"--column", "NAME", "Take the vectors from this column, by name or as '#3'."},
       {"--id", "NAME", "Take the labels from this column, by name or as '#1'."},
       header_option(),
       {"--portable", "", "Use the portable kernel in place of the tuned one; the result is the same."}});
  command.restore = restore_bit_fold;
  return command;
}

BitTask read_bit_task(Run& run, BitTraits traits) {
  const Arguments& arguments = run.arguments();
  BitTask read;
  Comparison& comparison = read.comparison;
  read_limit(arguments, traits, comparison);
  const std::optional<int> metric = arguments.choice("--metric", kMetricNames);
  BitInputs inputs = read_bits(arguments.required("FILE"), reading_options(arguments), run.ranks());
  comparison.metric = metric ? Metric(*metric) : default_metric(inputs.format);
  check_metric(arguments, comparison.metric, inputs.format);
  for (const std::string& warning : inputs.warnings) run.warn(warning);

  Presentation& presentation = read.task.presentation;
  presentation.ids = std::exchange(inputs.input.ids, {});
  presentation.has_queries = inputs.queries.has_value();
  if (inputs.queries) presentation.query_ids = std::exchange(inputs.queries->ids, {});
  comparison.input = std::move(inputs.input);
  comparison.queries = std::move(inputs.queries);
  comparison.portable = arguments.has("--portable");
  run.note(describe_comparison(comparison));
  return read;
}

std::int64_t read_k(const Arguments& arguments) {
  const std::optional<std::int64_t> k = arguments.integer("-k", 1);
  if (!k) refuse("-k is required");
  return *k;
}

OutputFormat result_format(const Arguments& arguments) { return output_format(arguments.text("-o").value_or("")); }

}  // namespace everypair::detail
