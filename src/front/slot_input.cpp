// Refuses the options of other kinds of rows, and reads the slots.
#include "everypair/front/slot_input.hpp"

#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/io/slot_file.hpp"

namespace everypair::detail {
namespace {

void check_fit_of_slots(const SearchRequest& request, Metric metric) {
  const BitOptions& reading = request.reading;
  const char* foreign = request.points.option_of_tables();
  for (const auto& [option, is_given] : {std::pair{"--format", reading.format.has_value()},
                                         {"--bits", reading.width.has_value()},
                                         {"--column", !reading.column.empty()},
                                         {"--all-sites", reading.all_sites},
                                         {"--position", !request.points.position.empty()},
                                         {"--sky", !request.points.sky.empty()},
                                         {"--box", request.points.has_box()},
                                         {"--weight", request.points.weight.has_value()},
                                         {"--decimal", reading.text.decimal_mark != 0},
                                         {"--edges", request.edges.has_value()},
                                         {"--min-sites", request.min_sites && !has_sites(metric)},
                                         {"--bins", request.bins && !is_similarity(metric)}}) {
    if (is_given) foreign = option;
  }
  const char* const name = metric_name(metric);
  if (foreign != nullptr) refuse("{} does not apply to --metric {}", foreign, name);
  if (is_similarity(metric) ? request.max_distance.has_value() : request.min_similarity.has_value()) {
    refuse("the limit of --metric {} is {}", name, is_similarity(metric) ? "--min-similarity" : "--max-distance");
  }
  if (const double limit = request.max_distance.value_or(0); limit != std::floor(limit)) {
    refuse("--max-distance needs a whole number, not '{}', since --metric {} counts loci", limit, name);
  }
}

}  // namespace

void take_slots(const Call& call, const SearchRequest& request, Search& search, Presentation& presentation) {
  Comparison& comparison = search.comparison;
  const Metric metric = comparison.metric;
  check_fit_of_slots(request, metric);
  const SlotKind of_similarity = metric == Metric::minhash ? SlotKind::hashes : SlotKind::counts;
  BitOptions reading = request.reading;
  reading.count_sites = request.min_sites.has_value();
  SlotInputs inputs = read_slots(request.input, metric == Metric::alleles ? SlotKind::alleles : of_similarity, reading,
                                 call.ranks, call.warn);
  for (const std::string& note : inputs.notes) call.note(note);
  presentation.ids = std::move(inputs.ids);
  presentation.query_ids = std::move(inputs.query_ids);
  presentation.has_queries = inputs.queries.has_value();
  comparison.input = inputs.input;
  if (inputs.queries) comparison.queries = *inputs.queries;
  set_groups(inputs.groups, comparison);
  search.preferences = inputs.preferences;
}

}  // namespace everypair::detail
