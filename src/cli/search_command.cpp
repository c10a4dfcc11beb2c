// The options of all searches, and their inputs.
#include "everypair/cli/search_command.hpp"

#include "everypair/cli/begun_plan.hpp"
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/edges.hpp"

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
  options.prefer = arguments.text("--prefer").value_or("");
  if (arguments.text("--prefer") == "") refuse("--prefer needs the name of a column");
  options.all_sites = arguments.has("--all-sites");
  options.text = text_options(arguments);
  options.queries_have_header = queries_have_header(arguments);
  // These record the checksum of the rows.
  options.any_bit_order =
      !arguments.has("--checkpoint") && !arguments.has("--part") && result_format(arguments) != OutputFormat::hdf5;
  return options;
}

PointReading point_options(const Run& run, Call& call) {
  const Arguments& arguments = run.arguments();
  for (const char* name : {"--query-columns", "--query-frame"}) arguments.need(name, {"--queries"});
  PointReading points{.position = arguments.list("--position"),
                      .distance = arguments.has("--distance")
                                      ? std::optional(read_pair_formula(run, "--distance", call))
                                      : std::nullopt,
                      .set = settings_of(arguments),
                      .sky = arguments.list("--sky"),
                      .box_is_from_file = arguments.text("--box") == "file",
                      .columns = arguments.list("--columns"),
                      .query_columns = arguments.list("--query-columns"),
                      .frame = arguments.integer("--frame", -1),
                      .query_frame = arguments.integer("--query-frame", -1)};
  if (!points.box_is_from_file) {
    for (const std::string& number : arguments.list("--box")) points.box.push_back(parse_number(number, "--box"));
  }
  if (arguments.has("--weight")) {
    Call of_weight = call_of(run);
    points.weight = read_pair_formula(run, "--weight", of_weight);
    points.weight_file = of_weight.formula_file;
  }
  return points;
}

std::optional<double> max_distance(const Arguments& arguments) {
  const std::optional<std::string> typed = arguments.text("--max-distance");
  if (typed && (arguments.has("--sky") || has_angle_unit(*typed)))
    return parse_max_angle(*typed, arguments.has("--sky"));
  return arguments.number("--max-distance");
}

void check_files(const Arguments& arguments) {
  arguments.need("--one-based", {"--skip"});
  std::vector<std::string> piped;
  for (const char* name : {"FILE", "--queries", "--have", "--groups", "--query-groups", "--skip"}) {
    if (arguments.text(name) == "-") piped.emplace_back(name);
  }
  if (piped.size() > 1) refuse("{} and {} cannot both be standard input", piped[0], piped[1]);
}

}  // namespace

Command search_command(Command command, SearchTraits traits) {
  std::vector<Option>& options = command.options;
  options.insert(options.begin(),
                 {"FILE", "", "Points, bit vectors, sequences or slots; - is standard input.", Option::Kind::input});
  if (traits.limit != SearchTraits::Limit::none) {
    options.insert(options.end(),
                   {{"--max-distance", "D", "Only pairs at most this far apart; on the sky, also 30arcmin."},
                    {"--min-similarity", "S", "Only pairs at least this similar; on bits, exact as typed."},
                    {"--min-sites", "N", "For snp and alleles, only pairs compared at N sites or more."}});
  }
  if (traits.sites)
    options.push_back({"--sites", "", "For snp and alleles, add the sites that each pair is compared at."});
  if (traits.queries) {
    options.insert(options.end(),
                   {{"--queries", "FILE", "Pair these rows (i) with the input's (j).", Option::Kind::input},
                    {"--query", "VECTOR", "One query, with no label: 1,2.5,3, or typed as the input's bits are."},
                    query_header_option(),
                    {"--query-columns", "A,B,...", "Name the columns of queries that are points."},
                    {"--query-frame", "N", "The frame of the queries (default: that of --frame)."}});
  }
  if (traits.skips) {
    options.insert(options.end(),
                   {{"--skip", "FILE", "Leave out these pairs: two row numbers a line.", Option::Kind::input},
                    {"--one-based", "", "Numbers in that file start at 1."},
                    {"--skip-same", "COLUMN", "Leave out pairs with equal values in this column."},
                    {"--groups", "FILE", "The same from a file: a label a line, no header.", Option::Kind::input}});
    if (traits.queries) options.push_back({"--query-groups", "FILE", "The queries' labels.", Option::Kind::input});
  }
  options.insert(
      options.end(),
      {{"--metric", "NAME",
        "Points: euclidean (default), manhattan, chebyshev, cosine or dot. Bits: hamming (default), tanimoto "
        "(also jaccard; default for FPS), dice, cosine or tversky. Sequences: snp. Rows of integers: alleles, minhash "
        "or minmax."},
       {"--position", "A,B,...", "The columns of points: names, '#3', 'p*' or all (default: x, y, z)."},
       {"--box", "L[,L,L]|file", "A periodic box: its lengths, a cell of nine numbers, or FILE's cell."},
       {"--sky", "RA,DEC", "These columns are directions in degrees, and distances are angles."},
       {"--distance", "FORMULA", "In place of a metric: a pair formula, as in `sum`; smaller is nearer."},
       {"--set", "NAME=NUMBER", "Set a parameter of a formula. Repeatable.", Option::Kind::repeatable},
       {"--alpha", "A", "For tversky, the weight of the bits that only row i has."},
       {"--beta", "B", "The same for row j. Where A and B differ, both orders of a pair count."},
       {"--all-sites", "", "For snp, count any two differing characters but '.', as protein needs."},
       {"--format", "NAME", "bits, hex, uint64, fps, fasta or packed (default: as each file looks)."},
       {"--bits", "N", "The true width of padded rows, or of numbers with no leading zeros."},
       {"--column", "NAME", "Take the bit vectors from this column, by name or as '#3'."},
       {"--id", "NAME", "Take the labels from this column, by name or as '#1'."},
       {"--columns", "A,B,...", "Name the columns of a table of points."},
       header_option(),
       decimal_option(),
       frame_option(),
       {"--portable", "", "Use the portable kernel, and not the tuned one; the result is equal."}});
  if (!traits.parts) options.push_back({"--part", "I/N", ""});  // so that it is refused with the reason
  command.restore = restore_search_fold;
  return command;
}

SearchRequest read_search_request(const Run& run, SearchTraits traits, Call& call) {
  const Arguments& arguments = run.arguments();
  check_files(arguments);
  SearchRequest request{.input = arguments.required("FILE"),
                        .reading = reading_options(arguments),
                        .points = point_options(run, call),
                        .metric = arguments.text("--metric"),
                        .alpha = arguments.text("--alpha"),
                        .beta = arguments.text("--beta"),
                        .min_similarity = arguments.text("--min-similarity"),
                        .max_distance = max_distance(arguments),
                        .min_sites = arguments.integer("--min-sites", 0),
                        .sites = arguments.has("--sites"),
                        .needs_limit = traits.limit == SearchTraits::Limit::required,
                        .is_histogram = traits.bins,
                        .bins = arguments.integer("--bins", 1),
                        .skip = arguments.text("--skip"),
                        .one_based = arguments.has("--one-based"),
                        .portable = arguments.has("--portable")};
  if (const auto edges = arguments.text("--edges")) request.edges = parse_edges(*edges, arguments.has("--sky"));
  return request;
}

SearchTask read_search_task(Run& run, SearchTraits traits) {
  Call call = call_of(run);
  SearchTask read{read_search_request(run, traits, call)};
  Search search = read_search_in_place(call, read.request, read.task.presentation);
  read.comparison = std::move(search.comparison);
  read.preferences = search.preferences;
  return read;
}

void perform_with_sites(Run& run, SearchTask& read) {
  if (read.request.sites) {
    read.task.make_job = [&read, make_job = read.task.make_job](const Context& context) {
      return with_sites(context, read.comparison, make_job(context));
    };
  }
  perform(run, std::move(read.task));
}

void allow_for_sweeps(const Run& run, const char* job) {
  if (run.arguments().has("--part")) {
    refuse("{} sweeps several times, so it takes no --part; use ranks or --checkpoint", job);
  }
  if (run.arguments().has("--dry-run")) run.note(fmt::format("{} sweeps several times; only the first is timed", job));
}

void settle_tile_skipping(Run& run, Comparison& comparison) {
  if (run.arguments().has("--part")) comparison.skipping = TileSkipping::never;
  if (const auto listed = began_with_tile_plan(run))
    comparison.skipping = *listed ? TileSkipping::always : TileSkipping::never;
}

std::int64_t read_k(const Arguments& arguments) {
  const std::optional<std::int64_t> k = arguments.integer("-k", 1);
  if (!k) refuse("-k is required");
  return *k;
}

OutputFormat result_format(const Arguments& arguments) { return output_format(arguments.text("-o").value_or("")); }

}  // namespace everypair::detail
