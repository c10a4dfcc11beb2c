// Checks a search's metric and limit, reads its inputs as bits or as points, and checks that they fit each other.
#include "everypair/front/search_input.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"
#include "everypair/front/point_input.hpp"
#include "everypair/front/slot_input.hpp"
#include "everypair/io/read/bridging.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {
namespace {

// Refuses what is mistyped before any file is read, and so before the default metric is known.
std::optional<Metric> check_request(const SearchRequest& request) {
  const std::optional<std::string>& name = request.metric;
  const std::optional<Metric> metric = name ? metric_named(*name) : std::nullopt;
  if (name && !metric) refuse("--metric must be one of {}, jaccard, not '{}'", fmt::join(kMetricNames, ", "), *name);
  for (const auto& [option, weight] : {std::pair{"--alpha", request.alpha}, {"--beta", request.beta}}) {
    if (weight.has_value() == (metric == Metric::tversky)) continue;
    if (metric != Metric::tversky) refuse("{} needs --metric tversky", option);
    refuse("--metric tversky needs --alpha A and --beta B, the weights of the bits that only i and only j has");
  }
  if (request.sites && metric && !has_sites(*metric)) refuse("--sites is for the metrics snp and alleles");
  if (request.max_distance && request.min_similarity) refuse("--max-distance and --min-similarity do not go together");
  if (metric && request.points.distance) refuse("--metric and --distance do not go together");
  const PointReading& points = request.points;
  if (!points.set.empty() && !points.distance && !points.weight) {
    refuse("--set needs --distance{}", request.is_histogram ? " or --weight" : "");
  }
  for (const auto& [option, is_given] : {std::pair{"--metric", metric.value_or(Metric::euclidean) != Metric::euclidean},
                                         {"--distance", points.distance.has_value()},
                                         {"--position", !points.position.empty()},
                                         {"--box", points.has_box()}}) {
    if (is_given && !points.sky.empty()) refuse("--sky and {} do not go together", option);
  }
  if (request.max_distance.value_or(0) < 0 && !request.points.distance) {
    refuse("--max-distance must be at least 0, not {}", *request.max_distance);
  }
  // The range of a cosine is not known yet either.
  if (!metric || !serves_points(*metric)) {
    check_metric({.metric = request.alpha ? Metric::tversky : Metric::tanimoto,
                  .alpha = request.alpha,
                  .beta = request.beta,
                  .min_similarity = request.min_similarity});
  }
  if (request.needs_limit && !request.max_distance && !request.min_similarity) {
    refuse("a limit is required: --max-distance D, or for a similarity such as tanimoto or cosine --min-similarity S");
  }
  return metric;
}

// Each gives the option that says so, or nothing.
std::string says_points(const SearchRequest& request, std::optional<Metric> metric) {
  if (metric && !serves_bits(*metric)) return "--metric " + *request.metric;
  if (request.points.distance) return "--distance";
  if (!request.points.sky.empty()) return "--sky";
  if (request.points.has_box()) return "--box";
  return request.points.position.empty() ? "" : "--position";
}

std::string says_bits(const SearchRequest& request, std::optional<Metric> metric) {
  const BitOptions& reading = request.reading;
  if (metric && !serves_points(*metric)) return "--metric " + *request.metric;
  for (const auto& [option, is_given] : {std::pair{"--format", reading.format.has_value()},
                                         {"--bits", reading.width.has_value()},
                                         {"--column", !reading.column.empty()},
                                         {"--all-sites", reading.all_sites},
                                         {"--min-sites", request.min_sites.has_value()},
                                         {"--sites", request.sites}}) {
    if (is_given) return option;
  }
  return "";
}

Metric default_metric(BitFormat format) {
  if (format == BitFormat::fasta) return Metric::snp;
  return format == BitFormat::fps ? Metric::tanimoto : Metric::hamming;
}

void check_fit(const SearchRequest& request, Metric metric, BitFormat format) {
  const std::string& path = request.input.name;
  const std::string name = request.metric.value_or(metric_name(metric));
  const char* of_points = request.edges ? "--edges" : request.points.option_of_tables();
  if (request.reading.text.decimal_mark != 0) of_points = "--decimal";
  if (request.points.weight) of_points = "--weight";
  if (of_points != nullptr) {
    refuse("{} is for points, but {} is read as {}", of_points, path,
           format == BitFormat::fasta ? "sequences" : "bit vectors; --metric euclidean or --position reads points");
  }
  if (const double limit = request.max_distance.value_or(0); limit != std::floor(limit) || limit >= 0x1p63) {
    if (limit >= 0x1p63) refuse("--max-distance is too large: {}", limit);
    if (!is_similarity(metric))
      refuse("--max-distance needs a whole number, not '{}', since {} is compared by {}", limit, path, name);
  }
  if (request.bins && !is_similarity(metric)) {
    refuse("--bins needs --metric tanimoto or another similarity: distances have one bin each");
  }
  if (format == BitFormat::fasta && metric != Metric::snp) {
    refuse("{} holds sequences, which take --metric snp; with --all-sites it counts every difference", path);
  }
  if (format != BitFormat::fasta && metric == Metric::snp) {
    refuse("--metric snp needs aligned sequences in FASTA or PHYLIP, but {} holds bit vectors", path);
  }
  if (request.min_sites && metric != Metric::snp)
    refuse("--min-sites is for sequences and --metric alleles, but {} holds bits", path);
  if (is_similarity(metric) && request.max_distance) {
    refuse("{} is compared by {}, whose limit is --min-similarity; --max-distance needs --metric hamming", path, name);
  }
  if (!is_similarity(metric) && request.min_similarity) {
    refuse(
        "{} is compared by {}, whose limit is --max-distance; --min-similarity needs --metric tanimoto or another "
        "similarity",
        path, name);
  }
}

void check_fit_of_points(const SearchRequest& request, Metric metric) {
  const std::string holds = fmt::format("{} holds points", request.input.name);
  if (is_similarity(metric) && request.max_distance) {
    refuse("{}, compared by {}, whose limit is --min-similarity", holds, metric_name(metric));
  }
  if (!is_similarity(metric) && request.min_similarity) {
    refuse("{}, compared by {}, whose limit is --max-distance; --min-similarity needs --metric cosine or dot", holds,
           metric_name(metric));
  }
  if (request.min_similarity)
    check_metric({.input = PointSet{}, .metric = metric, .min_similarity = request.min_similarity});
  if (request.is_histogram && (request.bins || !request.edges)) {
    refuse("{}, whose histogram {}needs --edges, such as 0,0.5,4 or lin:0:4:100", holds,
           request.bins ? "takes no --bins and " : "");
  }
}

std::string describe_comparison(const Comparison& comparison) {
  const bool sequences = comparison.metric == Metric::snp;
  const std::int64_t queries = comparison.rows().count();
  const bool points = comparison.input.has_points();
  const std::string width = counted(comparison.width(), sequences                      ? "site"
                                                        : points                       ? "dimension"
                                                        : comparison.input.has_slots() ? "slot"
                                                                                       : "bit");
  return fmt::format(
      "{}{}{}, by {}",
      comparison.queries ? fmt::format("{} {} against ", queries, queries == 1 ? "query" : "queries") : "",
      counted(comparison.input.count(), sequences ? "sequence"
                                        : points  ? "point"
                                                  : "row"),
      comparison.formula || comparison.sky ? "" : " of " + width,
      comparison.sky ? "their angle" : metric_name(comparison.metric));
}

bool is_left_out(const Comparison& comparison, std::int64_t i, std::int64_t j) {
  const auto numbers = [](const Array& array) { return std::span(array.data_if<std::int64_t>(), array.size()); };
  const auto listed = numbers(comparison.skip);
  for (std::size_t n = 0; n < listed.size(); n += 2) {
    if (std::minmax(listed[n], listed[n + 1]) == std::minmax(i, j)) return true;
  }
  const auto groups = numbers(comparison.groups);
  return !groups.empty() && groups[i] == groups[j];
}

void take_bits(const Call& call, const SearchRequest& request, BitInputs& inputs, Search& search,
               Presentation& presentation) {
  Comparison& comparison = search.comparison;
  check_fit(request, comparison.metric, inputs.format);
  for (const std::string& warning : inputs.warnings) call.warn(warning);
  presentation.ids = std::exchange(inputs.input.ids, {});
  presentation.has_queries = inputs.queries.has_value();
  if (inputs.queries) presentation.query_ids = std::exchange(inputs.queries->ids, {});
  comparison.input = std::move(inputs.input);
  if (inputs.queries) comparison.queries = std::move(*inputs.queries);
  set_groups(inputs.groups, comparison);
  search.preferences = inputs.preferences;
  search.vectors = std::move(inputs.vectors);
}

// A file that is neither may have been meant as either.
void take_points(const Call& call, const SearchRequest& request, const NotBits& given, Search& search,
                 Presentation& presentation) {
  try {
    check_fit_of_points(request, search.comparison.metric);
    read_points(call, request, given.input, search, presentation);
  } catch (const Error& error) {
    if (given.refusal.empty() || given.refusal == error.what() || error.cause() != Error::Cause::bad_input) throw;
    const bool lacks_axes =
        !request.metric && std::string_view(error.what()).find("none of the columns") != std::string_view::npos;
    refuse("{}{}. As bit vectors, {}", error.what(), lacks_axes ? "; for alleles, pass --metric alleles" : "",
           given.refusal);
  }
  if (!given.is_nearly_bits) return;
  call.warn(
      fmt::format("{} is read as points, though nearly all its numbers are 0 and 1; if it holds points, pass {}. As "
                  "bit vectors, {}",
                  request.input.name, request.metric ? "--position" : "--metric euclidean", given.refusal));
}

}  // namespace

const char* PointReading::option_of_tables() const {
  if (!columns.empty()) return "--columns";
  if (!query_columns.empty()) return "--query-columns";
  if (frame) return "--frame";
  return query_frame ? "--query-frame" : nullptr;
}

Search read_search(const Call& call, const SearchRequest& request, Presentation& presentation) {
  const std::optional<Metric> metric = check_request(request);
  const bool are_slots = metric && serves_slots(*metric);
  const std::string for_points = says_points(request, metric);
  const std::string for_bits = says_bits(request, metric);
  if (!are_slots && !for_points.empty() && !for_bits.empty()) {
    refuse("{} is for points, but {} is for bits and sequences", for_points, for_bits);
  }
  BitInputs inputs;
  if (for_points.empty() && !request.points.is_certain) {
    BitOptions reading = request.reading;
    reading.may_be_points = for_bits.empty();
    reading.integers_need_format = metric == Metric::cosine;
    reading.count_sites = reading.count_sites || request.min_sites || request.sites;
    inputs = read_bits(request.input, reading, call.ranks);
  } else {
    inputs.not_bits = {request.input};
  }
  const Metric of_points = request.points.distance ? Metric::formula : Metric::euclidean;
  Search search{{.metric = metric.value_or(inputs.not_bits ? of_points : default_metric(inputs.format)),
                 .alpha = request.alpha,
                 .beta = request.beta,
                 .max_distance = request.max_distance,
                 .min_similarity = request.min_similarity,
                 .min_sites = request.min_sites.value_or(0),
                 .portable = request.portable}};
  if (are_slots) {
    take_slots(call, request, search, presentation);
  } else if (inputs.not_bits) {
    take_points(call, request, *inputs.not_bits, search, presentation);
  } else {
    take_bits(call, request, inputs, search, presentation);
  }
  if (call.compile_only) return search;

  Comparison& comparison = search.comparison;
  if (request.skip) {
    comparison.skip = read_index_list(*request.skip, {comparison.rows().count(), comparison.input.count()},
                                      request.one_based, call.ranks, call.warn);
  }
  call.note(describe_comparison(comparison));
  return search;
}

void set_groups(const Array& groups, Comparison& comparison) {
  const std::int64_t rows = comparison.input.count();
  if (groups.size() > 0) comparison.groups = groups.slice(0, rows);
  if (groups.size() > rows) comparison.query_groups = groups.slice(rows, groups.size() - rows);
}

std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        const SearchRequest& request) {
  return request.edges ? make_histogram_job(context, comparison, *request.edges)
                       : make_histogram_job(context, comparison, request.bins);
}

void warn_of_bridge(const Call& call, const SearchRequest& request, const Comparison& comparison, const Labels& ids) {
  if (!call.ranks.is_root() || comparison.metric != Metric::snp || !request.max_distance || request.min_sites) return;
  const std::optional<Bridge> bridge =
      find_bridge(comparison.input.bit_set(), static_cast<std::int64_t>(*request.max_distance));
  if (!bridge || is_left_out(comparison, bridge->row, bridge->one) ||
      is_left_out(comparison, bridge->row, bridge->other)) {
    return;
  }
  const auto named = [&](std::int64_t row) { return ids.empty() ? fmt::format("row {}", row) : shown(ids[row]); };
  call.warn(
      fmt::format("{} joins {} and {}, which are {} apart, since its unknown sites are taken to match anything; "
                  "--min-sites N lets only pairs pass that can be compared at N sites",
                  named(bridge->row), named(bridge->one), named(bridge->other), counted(bridge->distance, "SNP")));
}

Type matrix_type(const Comparison& comparison) {
  return is_similarity(comparison.metric) || comparison.input.has_points() ? Type::f64
                                                                           : narrowest_unsigned(comparison.reach());
}

}  // namespace everypair::detail
