// The requests of the searches, of `prepare` and of `Bits`, from their keywords.
#include "everypair/core/fail.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/front/search_input.hpp"
#include "everypair/python/keywords.hpp"

namespace everypair::detail {
namespace {

using MakeSearch = std::function<std::unique_ptr<Job>(const Context&, const Comparison&, Session&)>;

void read_input_keywords(Keywords& keywords, SearchRequest& request, HeldBits& held) {
  request.input = keywords.input("input", &held).value();
  request.metric = keywords.text("metric");
  BitOptions& reading = request.reading;
  if (const auto format = keywords.choice("format", kBitFormatNames)) reading.format = BitFormat(*format);
  reading.width = keywords.integer("bits", 1);
  reading.column = keywords.text("column").value_or("");
  reading.id = keywords.text("id").value_or("");
  reading.all_sites = keywords.flag("all_sites");
  reading.text.has_header = keywords.truth("header");
}

void read_pair_keywords(const std::string& function, Keywords& keywords, SearchRequest& request) {
  BitOptions& reading = request.reading;
  request.alpha = keywords.decimal("alpha");
  request.beta = keywords.decimal("beta");
  request.portable = keywords.flag("portable");
  if (function != "matrix" && function != "histogram") {
    request.max_distance = keywords.integer("max_distance", 0);
    request.min_similarity = keywords.decimal("min_similarity");
    request.min_sites = keywords.integer("min_sites", 0);
    request.needs_limit = function == "within" || function == "clusters";
  }
  if (function != "clusters") {
    reading.queries = keywords.input("queries");
    reading.query = keywords.text("query");
    reading.queries_have_header = keywords.truth("query_header");
  }
  if (function == "matrix") return;
  request.skip = keywords.input("skip");
  request.one_based = keywords.flag("one_based");
  reading.skip_same = keywords.text("skip_same").value_or("");
  reading.groups = keywords.input("groups");
  if (function != "clusters") reading.query_groups = keywords.input("query_groups");
}

// The pairs are held here, and twice for a moment, so by default they are no more than the memory can take.
std::int64_t most_pairs(const Comparison& comparison, const Placement& placement) {
  constexpr std::int64_t kBytesEach = 2 * 3 * sizeof(double);
  if (comparison.pairs() <= kUncheckedBytes / kBytesEach) return kDefaultMaxPairs;
  return static_cast<std::int64_t>(std::clamp<double>(free_memory(placement) / kBytesEach, 0, kDefaultMaxPairs));
}

MakeSearch job_maker(const std::string& function, Keywords& keywords, const SearchRequest& request) {
  if (function == "matrix") {
    return [square = keywords.flag("square"), long_form = keywords.flag("long")](const Context& context,
                                                                                 const Comparison& pairs, Session&) {
      return make_matrix_job(context, pairs, {matrix_type(pairs), square, long_form});
    };
  }
  if (function == "histogram") {
    return [bins = keywords.integer("bins", 1)](const Context& context, const Comparison& pairs, Session&) {
      return make_histogram_job(context, pairs, bins);
    };
  }
  if (function == "within") {
    const bool counts = keywords.flag("count");
    const std::optional<std::int64_t> most = keywords.integer("max_pairs", 0);
    if (counts && most) refuse("--count and --max-pairs do not go together");
    return [=](const Context& context, const Comparison& pairs, Session& session) {
      if (counts) return make_count_job(context, pairs);
      return make_within_job(context, pairs, most ? *most : most_pairs(pairs, session.placement()));
    };
  }
  if (function == "clusters") {
    const bool butina = keywords.choice("method", {"components", "butina"}) == 1;
    return [=](const Context& context, const Comparison& pairs, Session& session) {
      warn_of_bridge(session.call(), request, pairs, session.answer().presentation.ids);
      return butina ? make_butina_job(context, pairs) : make_components_job(context, pairs);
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

// The answer holds the vectors, and shows their words.
Work holding_work(SearchRequest request, bool prepares) {
  if (request.metric == metric_name(Metric::tversky)) request.alpha = request.beta = "1";
  request.reading.count_sites = true;
  return [=](Session& session) {
    Answer& answer = session.answer();
    const auto [comparison, vectors] = read_search(session.call(), request, answer.presentation);
    const BitRows& bits = comparison.input.bits;
    answer.bits.vectors = vectors;
    if (prepares)
      answer.bits.prepared = prepare_input(session.context(static_cast<double>(bits.words.size())), comparison);
    answer.result = {{.fields = {{"words", Type::u64}}}, {bits.words}};
    answer.header = {metric_name(comparison.metric)};
    answer.counts = {{"rows", bits.rows}, {"width", comparison.width()}};
  };
}

}  // namespace

Work search_work(const std::string& function, Keywords& keywords) {
  SearchRequest request;
  HeldBits held;
  read_input_keywords(keywords, request, held);
  if (function == "prepare" || function == "Bits") return holding_work(request, function == "prepare");
  read_pair_keywords(function, keywords, request);
  const MakeSearch make = job_maker(function, keywords, request);
  return [=](Session& session) mutable {
    const Call call = session.call();
    request.reading.any_bit_order = !session.has_checkpoint();
    Comparison comparison = read_search(call, request, session.answer().presentation).comparison;
    // Other ranks get copies of the root's rows, and all must plan alike.
    if (call.ranks.size() == 1) comparison.prepared = held.prepared;
    session.answer().counts = {{"rows", comparison.rows().bits.rows},
                               {"columns", comparison.input.bits.rows},
                               {"each_pair_once", comparison.meets_each_pair_once() ? 1 : 0}};
    const double words =
        static_cast<double>(comparison.pairs()) * static_cast<double>(comparison.input.bits.words_per_row());
    session.run(words / 4, [&](const Context& context) { return make(context, comparison, session); });
  };
}

}  // namespace everypair::detail
