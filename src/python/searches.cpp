// The requests of the searches, of `prepare` and of `Bits`, from their keywords.
#include "everypair/core/fail.hpp"
#include "everypair/front/edges.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/front/pick_input.hpp"
#include "everypair/python/backend.hpp"
#include "everypair/python/device_arrays.hpp"
#include "everypair/python/keywords.hpp"

namespace everypair::detail {
namespace {

using MakeSearch = std::function<std::unique_ptr<Job>(const Context&, const Comparison&, Session&)>;

bool has_queries(const std::string& function) {
  return function != "clusters" && function != "tree" && function != "pick";
}

void read_input_keywords(Keywords& keywords, SearchRequest& request, HeldBits& held) {
  request.input = keywords.input("input", &held).value();
  request.metric = keywords.text("metric");
  BitOptions& reading = request.reading;
  if (const auto format = keywords.choice("format", kBitFormatNames)) reading.format = BitFormat(*format);
  reading.width = keywords.integer("bits", 1);
  reading.column = keywords.text("column").value_or("");
  reading.all_sites = keywords.flag("all_sites");
  const TableOptions table = keywords.table_options();
  reading.id = table.id;
  reading.text = table.text;
  request.points = {.is_certain = keywords.flag("holds points"),
                    .position = keywords.texts("position"),
                    .columns = table.columns,
                    .frame = table.frame};
  keywords.input("prepared points", &held);
}

void read_pair_keywords(const std::string& function, Keywords& keywords, SearchRequest& request) {
  BitOptions& reading = request.reading;
  request.alpha = keywords.decimal("alpha");
  request.beta = keywords.decimal("beta");
  request.points.distance = keywords.text("distance");
  request.points.set = keywords.settings("set");
  request.points.sky = keywords.texts("sky");
  request.points.box = keywords.numbers("box");
  request.points.box_is_from_file = keywords.flag("box from file");
  const bool on_sky = !request.points.sky.empty();
  request.portable = keywords.flag("portable");
  if (function == "pick") {
    reading.queries = keywords.input("have");
    return;
  }
  if (function == "clusters") {
    reading.prefer = keywords.text("prefer").value_or("");
  } else if (function != "histogram") {
    request.sites = keywords.flag("sites");
  }
  if (function != "matrix" && function != "histogram") {
    request.max_distance = keywords.number("max_distance");
    if (const auto typed = keywords.text("max_distance as text"))
      request.max_distance = parse_max_angle(*typed, on_sky);
    request.min_similarity = keywords.decimal("min_similarity");
    request.min_sites = keywords.integer("min_sites", 0);
    request.needs_limit = function == "within" || function == "clusters";
  }
  if (has_queries(function)) {
    reading.queries = keywords.input("queries");
    reading.query = keywords.text("query");
    reading.queries_have_header = keywords.truth("query_header");
    request.points.query_columns = keywords.texts("query_columns");
    request.points.query_frame = keywords.integer("query_frame", -1);
  }
  if (function == "histogram") {
    request.is_histogram = true;
    request.bins = keywords.integer("bins", 1);
    if (std::vector<double> edges = keywords.numbers("edges"); !edges.empty()) request.edges = std::move(edges);
    if (const auto typed = keywords.text("edges as text")) request.edges = parse_edges(*typed, on_sky);
    request.points.weight = keywords.text("weight");
  }
  if (function == "matrix") return;
  request.skip = keywords.input("skip");
  request.one_based = keywords.flag("one_based");
  reading.skip_same = keywords.text("skip_same").value_or("");
  reading.groups = keywords.input("groups");
  if (has_queries(function)) reading.query_groups = keywords.input("query_groups");
}

// The pairs are held here, and twice for a moment, so by default they are no more than the memory can take.
std::int64_t most_pairs(const Comparison& comparison, const Placement& placement) {
  constexpr std::int64_t kBytesEach = 2 * 3 * sizeof(double);
  if (comparison.pairs() <= kUncheckedBytes / kBytesEach) return kDefaultMaxPairs;
  return static_cast<std::int64_t>(std::clamp<double>(free_memory(placement) / kBytesEach, 0, kDefaultMaxPairs));
}

// `preferences` is filled before the job is made, where a column holds them.
MakeSearch job_maker(const std::string& function, Keywords& keywords, const SearchRequest& request,
                     const std::shared_ptr<const Array>& preferences) {
  if (function == "tree") {
    return [](const Context& context, const Comparison& pairs, Session& session) {
      session.answer().counts["leaves"] = pairs.input.count();
      return make_tree_job(context, pairs);
    };
  }
  if (function == "matrix") {
    const bool long_form = keywords.flag("long");
    if (request.sites && !long_form) refuse("`sites` needs long=True");
    return [square = keywords.flag("square"), long_form](const Context& context, const Comparison& pairs, Session&) {
      return make_matrix_job(context, pairs, {matrix_type(pairs), square, long_form});
    };
  }
  if (function == "histogram") {
    return [request](const Context& context, const Comparison& pairs, Session&) {
      return make_histogram_job(context, pairs, request);
    };
  }
  if (function == "within") {
    const bool counts = keywords.flag("count");
    const std::optional<std::int64_t> most = keywords.integer("max_pairs", 0);
    if (counts && most) refuse("--count and --max-pairs do not go together");
    if (counts && request.sites) refuse("--count and --sites do not go together");
    return [=](const Context& context, const Comparison& pairs, Session& session) {
      if (counts) return make_count_job(context, pairs);
      return make_within_job(context, pairs, most ? *most : most_pairs(pairs, session.placement()));
    };
  }
  if (function == "clusters") {
    Clustering clustering{ClusterMethod(keywords.choice("method", kClusterMethodNames).value_or(0)),
                          keywords.integer("min_samples", 1)};
    if (std::vector<double> given = keywords.numbers("prefer as numbers");
        !given.empty() || !request.reading.prefer.empty()) {
      clustering.preferences = Array(std::move(given));
    }
    clustering.check();
    return [=](const Context& context, const Comparison& pairs, Session& session) {
      warn_of_bridge(session.call(), request, pairs, session.answer().presentation.ids);
      Clustering own = clustering;
      if (!request.reading.prefer.empty()) own.preferences = *preferences;
      return own.make_job(context, pairs);
    };
  }
  const std::int64_t k = keywords.integer("k", 1).value_or(0);
  if (k == 0) refuse("`k` is required");
  if (function == "closest") {
    return
        [k](const Context& context, const Comparison& pairs, Session&) { return make_closest_job(context, pairs, k); };
  }
  return [k, self = keywords.flag("self")](const Context& context, const Comparison& pairs, Session&) {
    return make_knn_job(context, pairs, k, self);
  };
}

// The answer shows the points, in a copy that no caller can change, and holds what is prepared of that.
void hold_points(Session& session, Search search) {
  PointSet points = search.comparison.input.points();
  const Array given = points.values;
  const Context& context = session.context(static_cast<double>(given.size()));
  const bool is_on_device = given.place() == Place::device;
  points.values = is_on_device ? session.allocate(given.type(), given.size()) : Array(given.type(), given.size());
  if (is_on_device) {
    copy_now(points.values.data(), given.data(), points.bytes());
  } else {
    std::ranges::copy(given.bytes(), points.values.bytes().begin());
  }
  search.comparison.input = points;
  Answer& answer = session.answer();
  answer.bits.prepared = prepare_input(context, search.comparison);
  answer.result = {{Layout::matrix, {{"points", given.type()}}, given.size(), points.dimensions}, {points.values}};
  answer.header = std::move(search.axes);
  answer.header.insert(answer.header.begin(), metric_name(search.comparison.metric));
}

// The answer holds the vectors, and shows their words.
Work holding_work(SearchRequest request, bool prepares) {
  if (serves_slots(metric_named(request.metric.value_or("")).value_or(Metric::hamming))) {
    refuse("there is nothing to prepare for the metric {}: pass the rows to the search as they are", *request.metric);
  }
  if (request.metric == metric_name(Metric::tversky)) request.alpha = request.beta = "1";
  request.reading.count_sites = true;
  return [=](Session& session) mutable {
    Answer& answer = session.answer();
    place_inputs(session, request);
    const Search search = read_search(session.call(), request, answer.presentation);
    const Comparison& comparison = search.comparison;
    if (comparison.input.has_points()) return hold_points(session, search);
    const BitRows& bits = comparison.input.bit_set().bits;
    answer.bits.vectors = search.vectors;
    if (prepares)
      answer.bits.prepared = prepare_input(session.context(static_cast<double>(bits.words.size())), comparison);
    answer.result = {{.fields = {{"words", Type::u64}}}, {bits.words}};
    answer.header = {metric_name(comparison.metric)};
    answer.counts = {{"rows", bits.rows}, {"width", comparison.width()}};
  };
}

// For so many pairs, in the items by which a session tells a small call.
double work_of(const Comparison& comparison, double pairs) {
  const std::int64_t row_words = comparison.input.bytes() / comparison.input.count() / 8;
  return pairs * static_cast<double>(std::max<std::int64_t>(row_words, 1)) / 4;
}

Work picking_work(SearchRequest request, const HeldBits& held, Keywords& keywords) {
  PickRequest picks{keywords.integer("k", 1).value_or(0), keywords.integer("first", 0)};
  if (picks.k == 0) refuse("`k` is required");
  const std::optional<std::string> first_id = keywords.text("first as text");
  return [=](Session& session) mutable {
    place_inputs(session, request);
    Presentation& presentation = session.answer().presentation;
    Comparison comparison = read_picking(session.call(), request, presentation, picks);
    if (session.ranks().size() == 1) comparison.prepared = held.prepared;
    if (first_id) picks.first = find_first_pick(*first_id, presentation.ids, comparison);
    const auto rows = static_cast<double>(comparison.input.count());
    const auto others = static_cast<double>(picks.held ? picks.held->input.count() : 0);
    session.run(work_of(comparison, rows * (std::min(static_cast<double>(picks.k), rows) + others)),
                [&](const Context& context) { return make_pick_job(context, comparison, picks); });
  };
}

}  // namespace

Work search_work(const std::string& function, Keywords& keywords) {
  SearchRequest request;
  HeldBits held;
  read_input_keywords(keywords, request, held);
  if (function == "prepare" || function == "Bits") return holding_work(request, function == "prepare");
  read_pair_keywords(function, keywords, request);
  if (function == "pick") return picking_work(request, held, keywords);
  const auto preferences = std::make_shared<Array>();
  const MakeSearch make = job_maker(function, keywords, request, preferences);
  return [=](Session& session) mutable {
    const Call call = session.call();
    place_inputs(session, request);
    request.reading.any_bit_order = !session.has_checkpoint();
    Search search = read_search(call, request, session.answer().presentation);
    Comparison& comparison = search.comparison;
    *preferences = search.preferences;
    // Other ranks get copies of the root's rows, and all must plan alike.
    if (call.ranks.size() == 1) comparison.prepared = held.prepared;
    session.answer().counts = {{"rows", comparison.rows().count()},
                               {"columns", comparison.input.count()},
                               {"each_pair_once", comparison.meets_each_pair_once() ? 1 : 0}};
    session.run(work_of(comparison, static_cast<double>(comparison.pairs())), [&](const Context& context) {
      std::unique_ptr<Job> job = make(context, comparison, session);
      return request.sites ? with_sites(context, comparison, std::move(job)) : std::move(job);
    });
  };
}

}  // namespace everypair::detail
