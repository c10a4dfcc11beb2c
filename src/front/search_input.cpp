// Checks a search's metric and limit, reads its inputs, and checks that they fit each other.
#include "everypair/front/search_input.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"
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
  if (request.max_distance && request.min_similarity) refuse("--max-distance and --min-similarity do not go together");
  check_metric({.metric = request.alpha ? Metric::tversky : Metric::tanimoto,
                .alpha = request.alpha,
                .beta = request.beta,
                .min_similarity = request.min_similarity});
  if (request.needs_limit && !request.max_distance && !request.min_similarity) {
    refuse("a limit is required: --max-distance D, or for a similarity such as tanimoto --min-similarity S");
  }
  return metric;
}

Metric default_metric(BitFormat format) {
  if (format == BitFormat::fasta) return Metric::snp;
  return format == BitFormat::fps ? Metric::tanimoto : Metric::hamming;
}

void check_fit(const SearchRequest& request, Metric metric, BitFormat format) {
  const std::string& path = request.input.name;
  const std::string name = request.metric.value_or(metric_name(metric));
  if (format == BitFormat::fasta && metric != Metric::snp) {
    refuse("{} holds sequences, which take --metric snp; with --all-sites it counts every difference", path);
  }
  if (format != BitFormat::fasta && metric == Metric::snp) {
    refuse("--metric snp needs aligned sequences in FASTA or PHYLIP, but {} holds bit vectors", path);
  }
  if (request.min_sites && metric != Metric::snp) refuse("--min-sites is for sequences, but {} holds bits", path);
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

std::string describe_comparison(const Comparison& comparison) {
  const bool sequences = comparison.metric == Metric::snp;
  const std::int64_t queries = comparison.rows().bits.rows;
  return fmt::format(
      "{}{} of {}, by {}",
      comparison.queries ? fmt::format("{} {} against ", queries, queries == 1 ? "query" : "queries") : "",
      counted(comparison.input.bits.rows, sequences ? "sequence" : "row"),
      counted(comparison.width(), sequences ? "site" : "bit"), metric_name(comparison.metric));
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

}  // namespace

Search read_search(const Call& call, const SearchRequest& request, Presentation& presentation) {
  const std::optional<Metric> metric = check_request(request);
  BitOptions reading = request.reading;
  reading.integers_need_format = metric == Metric::cosine;
  reading.count_sites = reading.count_sites || request.min_sites;
  BitInputs inputs = read_bits(request.input, reading, call.ranks);
  Comparison comparison{.metric = metric.value_or(default_metric(inputs.format)),
                        .alpha = request.alpha,
                        .beta = request.beta,
                        .max_distance = request.max_distance,
                        .min_similarity = request.min_similarity,
                        .min_sites = request.min_sites.value_or(0),
                        .portable = request.portable};
  check_fit(request, comparison.metric, inputs.format);
  for (const std::string& warning : inputs.warnings) call.warn(warning);

  presentation.ids = std::exchange(inputs.input.ids, {});
  presentation.has_queries = inputs.queries.has_value();
  if (inputs.queries) presentation.query_ids = std::exchange(inputs.queries->ids, {});
  comparison.input = std::move(inputs.input);
  comparison.queries = std::move(inputs.queries);

  const std::int64_t rows = comparison.input.bits.rows;
  const Array& groups = inputs.groups;
  if (groups.size() > 0) comparison.groups = groups.slice(0, rows);
  if (groups.size() > rows) comparison.query_groups = groups.slice(rows, groups.size() - rows);
  if (request.skip) {
    comparison.skip =
        read_index_list(*request.skip, {comparison.rows().bits.rows, rows}, request.one_based, call.ranks, call.warn);
  }
  call.note(describe_comparison(comparison));
  return {std::move(comparison), std::move(inputs.vectors)};
}

void warn_of_bridge(const Call& call, const SearchRequest& request, const Comparison& comparison, const Labels& ids) {
  if (!call.ranks.is_root() || comparison.metric != Metric::snp || !comparison.max_distance || request.min_sites)
    return;
  const std::optional<Bridge> bridge = find_bridge(comparison.input, *comparison.max_distance);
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
  return is_similarity(comparison.metric) ? Type::f64 : narrowest_unsigned(comparison.reach());
}

}  // namespace everypair::detail
