// The public searches: Views to a comparison, a job to its end, and its columns to Views.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/points.hpp"
#include "everypair/jobs/records.hpp"
#include "everypair/jobs/search/sites.hpp"
#include "everypair/jobs/search/source.hpp"
#include "everypair/kernels/bits/whole_rows.hpp"
#include "everypair/kernels/slots/whole_rows.hpp"

namespace everypair::detail {

struct PreparedVectors {
  BitVectors rows;  // keeps them alive, so that no others can take their address
  std::shared_ptr<const PreparedInput> input;
};

struct PointsAccess {
  static Comparison comparison(const Points& input, Metric metric) {
    if (!input.is_contiguous_) refuse("points need contiguous rows");
    return {.input = input.set_, .prepared = input.prepared_, .metric = metric};
  }

  static Points prepared(const Context& context, const Points& input, Metric metric) {
    return {input.set_, true, prepare_input(context, comparison(input, metric))};
  }
};

namespace {

// The fields are public, so a copy of prepared vectors may have been given other rows.
bool is_prepared(const BitVectors& vectors) {
  if (!vectors.prepared) return false;
  const BitVectors& rows = vectors.prepared->rows;
  return rows.words == vectors.words && rows.known == vectors.known && rows.width == vectors.width;
}

BitRows borrow_rows(const BitVectors::Words& words, std::int64_t width) {
  BitRows rows{static_cast<std::int64_t>(words.extent(0)), width,
               Array::borrow(words.data(), static_cast<std::int64_t>(words.size()), {}, Place::device)};
  if (static_cast<std::int64_t>(words.extent(1)) != rows.words_per_row() || !words.span_is_contiguous()) {
    refuse("a width of {} needs contiguous rows of {} words, not {}", width, rows.words_per_row(), words.extent(1));
  }
  return rows;
}

RowSet borrow_set(const Context& context, const BitVectors& vectors) {
  if (vectors.slots) return *vectors.slots;
  BitSet set;
  if (vectors.width < 1) refuse("the width must be at least 1, not {}", vectors.width);
  if (vectors.known.extent(1) > 0) {
    set.sites = vectors.width;
    set.known = borrow_rows(vectors.known, vectors.width);
    set.bits = borrow_rows(vectors.words, 4 * 64 * set.known.words_per_row());
    if (set.known.rows != set.bits.rows) refuse("sequences must be as `pack_sequences` made them");
    return set;
  }
  set.bits = borrow_rows(vectors.words, vectors.width);
  if (const auto used = static_cast<int>(vectors.width % 64); used > 0 && !is_prepared(vectors)) {
    const std::int64_t strays = device_of(context).add_up(
        "bits::check_width", set.bits.rows, CountStrayBits{{vectors.words.data(), set.bits.words_per_row()}, used});
    if (strays > 0) refuse("{} rows have bits set past the width of {}", strays, vectors.width);
  }
  return set;
}

std::optional<std::string> shortest_decimal(std::optional<double> number) {
  return number ? std::optional(fmt::format("{}", *number)) : std::nullopt;
}

void borrow_skips(const std::vector<RowPair>& skip, const std::vector<std::int64_t>& groups, Comparison& comparison) {
  static_assert(sizeof(RowPair) == 2 * sizeof(std::int64_t));
  if (!skip.empty()) comparison.skip = Array::borrow(&skip.front().i, 2 * std::ssize(skip));
  if (groups.empty()) return;
  const std::int64_t rows = comparison.input.count();
  const std::int64_t queries = comparison.queries ? comparison.queries->count() : 0;
  if (std::ssize(groups) != rows + queries) {
    refuse("`skip_same` needs {} groups, one for each row and then each query, not {}", rows + queries, groups.size());
  }
  comparison.groups = Array::borrow(groups.data(), rows);
  if (queries > 0) comparison.query_groups = Array::borrow(groups.data() + rows, queries);
}

// From whichever fields the options have. The result refers to the input and to the options.
template <class Options>
Comparison compare_views(const Context& context, const BitVectors& input, const Options& options) {
  Comparison comparison{.input = borrow_set(context, input),
                        .prepared = is_prepared(input) ? input.prepared->input : nullptr,
                        .metric = options.metric,
                        .alpha = shortest_decimal(options.alpha),
                        .beta = shortest_decimal(options.beta)};
  if constexpr (requires { options.queries; }) {
    if (options.queries) comparison.queries = borrow_set(context, *options.queries);
  }
  if constexpr (requires { options.limit; }) {
    comparison.max_distance = options.limit.max_distance;
    comparison.min_similarity = shortest_decimal(options.limit.min_similarity);
    comparison.min_sites = options.limit.min_sites;
  }
  if constexpr (requires { options.skip; }) borrow_skips(options.skip, options.skip_same, comparison);
  return comparison;
}

Comparison compare_points(const Points& input, const PointOptions& options) {
  Comparison comparison = PointsAccess::comparison(input, options.metric);
  if (options.queries) comparison.queries = PointsAccess::comparison(*options.queries, options.metric).input;
  if (!options.box.empty()) comparison.box = PeriodicBox(options.box, static_cast<int>(comparison.width()));
  comparison.sky = options.sky;
  comparison.max_distance = options.max_distance;
  comparison.min_similarity = shortest_decimal(options.min_similarity);
  borrow_skips(options.skip, options.skip_same, comparison);
  return comparison;
}

void refuse_limit(const PointOptions& options, const char* call) {
  if (options.max_distance || options.min_similarity) refuse("`{}` takes no limit", call);
}

template <class Result>
auto& values_of(Result& result, Metric metric) {
  return is_similarity(metric) ? result.similarity : result.distance;
}

PointPairs point_pairs_of(const Context& context, const std::unique_ptr<Job>& job, Metric metric) {
  Records records(context, *job);
  PointPairs pairs;
  records.move_field(0, pairs.i);
  records.move_field(1, pairs.j);
  records.move_field(2, values_of(pairs, metric));
  return pairs;
}

Pairs pairs_of(const Context& context, const std::unique_ptr<Job>& job) {
  Records records(context, *job);
  Pairs pairs;
  records.move_field(0, pairs.i);
  records.move_field(1, pairs.j);
  records.move_field(2, pairs.distance);
  records.move_field(2, pairs.similarity);
  return pairs;
}

Kokkos::View<std::int64_t*, MemorySpace> last_field_of(const Context& context, const std::unique_ptr<Job>& job) {
  Records records(context, *job);
  Kokkos::View<std::int64_t*, MemorySpace> values;
  records.move_field(records.fields() - 1, values);
  return values;
}

template <class Options>
Clusters clusters_of(const Context& context, const Comparison& comparison, const Options& options) {
  Clustering clustering{static_cast<ClusterMethod>(options.method), options.min_samples};
  if (!options.prefer.empty()) clustering.preferences = Array(options.prefer);
  return {last_field_of(context, clustering.make_job(context, comparison))};
}

// The comparison's queries are the rows that are held.
template <class Options>
Picks picks_of(const Context& context, Comparison comparison, const Options& options) {
  PickRequest request{options.k, options.first};
  if (comparison.queries) request.held = against_held(comparison);
  comparison.queries.reset();
  Records records(context, *make_pick_job(context, comparison, request));
  Picks picks;
  records.move_field(0, picks.i);
  records.move_field(1, values_of(picks, options.metric));
  return picks;
}

}  // namespace

BitVectors pack_slots(const Context& context, const Array& values, std::int64_t slots, bool is_contiguous) try {
  if (!is_contiguous || values.size() == 0) refuse("slots need contiguous rows, and at least one");
  const SlotSet given{values.size() / slots, slots, values};
  const Array copy = copy_slots(Device(context.space), given, values.type(), 1);
  return {.width = slots, .slots = std::make_shared<SlotSet>(SlotSet{given.rows, slots, copy})};
} catch (...) {
  rethrow_as_error();
}

Comparison compare_for_histogram(const Points& input, const PointOptions& options) {
  refuse_limit(options, "histogram");
  return compare_points(input, options);
}

}  // namespace everypair::detail

namespace everypair {

BitVectors pack_sequences(const Context& context,
                          const Kokkos::View<const char**, Kokkos::LayoutRight, MemorySpace>& letters) try {
  if (!letters.span_is_contiguous()) detail::refuse("the letters must be contiguous");
  const auto sites = static_cast<std::int64_t>(letters.extent(1));
  const std::int64_t words = (sites + 63) / 64;
  const detail::Device device = detail::device_of(context);
  using Words = BitVectors::Words::non_const_type;
  const Words bits(Kokkos::view_alloc(context.space, "everypair::bits::letters"), letters.extent(0), 4 * words);
  const Words known(Kokkos::view_alloc(context.space, "everypair::bits::known"), letters.extent(0), words);
  device.for_each("bits::pack_letters", static_cast<std::int64_t>(known.size()),
                  detail::PackLetters{letters.data(), sites, bits.data(), known.data()});
  device.fence();
  return {bits, sites, known};
} catch (...) {
  detail::rethrow_as_error();
}

BitVectors prepare(const Context& context, const BitVectors& input, Metric metric) try {
  const detail::Comparison comparison{.input = detail::borrow_set(context, input), .metric = metric};
  BitVectors vectors{input.words, input.width, input.known, nullptr, input.slots};
  vectors.prepared = std::make_shared<detail::PreparedVectors>(
      detail::PreparedVectors{vectors, detail::prepare_input(context, comparison)});
  return vectors;
} catch (...) {
  detail::rethrow_as_error();
}

Matrix matrix(const Context& context, const BitVectors& input, const MatrixOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options);
  const bool similarity = detail::is_similarity(options.metric);
  const detail::MatrixForm form{similarity ? detail::Type::f64 : detail::Type::i32, options.square};
  const auto job = detail::make_matrix_job(context, comparison, form);
  Matrix matrix;
  if (similarity) {
    detail::stream_into(context, *job, matrix.similarity);
  } else {
    detail::stream_into(context, *job, matrix.distance);
  }
  return matrix;
} catch (...) {
  detail::rethrow_as_error();
}

Neighbours knn(const Context& context, const BitVectors& input, const NearestOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options);
  detail::Records records(context, *detail::make_knn_job(context, comparison, options.k, options.self));
  Neighbours neighbours;
  records.move_field(0, neighbours.j, options.k);
  records.move_field(1, neighbours.distance, options.k);
  records.move_field(1, neighbours.similarity, options.k);
  return neighbours;
} catch (...) {
  detail::rethrow_as_error();
}

Pairs within(const Context& context, const BitVectors& input, const WithinOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options);
  return detail::pairs_of(context, detail::make_within_job(context, comparison, options.max_pairs));
} catch (...) {
  detail::rethrow_as_error();
}

Counts count_within(const Context& context, const BitVectors& input, const WithinOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options);
  return {detail::last_field_of(context, detail::make_count_job(context, comparison))};
} catch (...) {
  detail::rethrow_as_error();
}

Pairs closest(const Context& context, const BitVectors& input, const NearestOptions& options) try {
  if (options.self) detail::refuse("`self` is for `knn`: `closest` never pairs a row with itself");
  const auto comparison = detail::compare_views(context, input, options);
  return detail::pairs_of(context, detail::make_closest_job(context, comparison, options.k));
} catch (...) {
  detail::rethrow_as_error();
}

Counts histogram(const Context& context, const BitVectors& input, const HistogramOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options);
  return {detail::last_field_of(context, detail::make_histogram_job(context, comparison, options.bins))};
} catch (...) {
  detail::rethrow_as_error();
}

Clusters clusters(const Context& context, const BitVectors& input, const ClusterOptions& options) try {
  return detail::clusters_of(context, detail::compare_views(context, input, options), options);
} catch (...) {
  detail::rethrow_as_error();
}

Pairs tree(const Context& context, const BitVectors& input, const TreeOptions& options) try {
  return detail::pairs_of(context, detail::make_tree_job(context, detail::compare_views(context, input, options)));
} catch (...) {
  detail::rethrow_as_error();
}

Picks pick(const Context& context, const BitVectors& input, const PickOptions& options) try {
  detail::Comparison comparison = detail::compare_views(context, input, options);
  if (options.have) comparison.queries = detail::borrow_set(context, *options.have);
  return detail::picks_of(context, comparison, options);
} catch (...) {
  detail::rethrow_as_error();
}

Counts count_sites(const Context& context, const BitVectors& input, const Pairs& pairs,
                   const std::optional<BitVectors>& queries) try {
  const MatrixOptions options{.metric = input.slots ? Metric::alleles : Metric::snp, .queries = queries};
  const detail::Device device = detail::device_of(context);
  const detail::Comparison comparison = detail::compare_views(context, input, options);
  detail::scoring_of(comparison);
  const detail::Array sites = detail::KnownSites(device, comparison)
                                  .count(detail::view_of(pairs.i).elements, detail::view_of(pairs.j).elements);
  Counts counts{device.result<decltype(Counts::count)>("search::sites", sites.size())};
  device.for_each("search::list_sites", sites.size(),
                  detail::ListCounts<std::int32_t>{sites.data_if<std::int32_t>(), counts.count.data()});
  device.fence();
  return counts;
} catch (...) {
  detail::rethrow_as_error();
}

Points prepare(const Context& context, const Points& input, Metric metric) try {
  return detail::PointsAccess::prepared(context, input, metric);
} catch (...) {
  detail::rethrow_as_error();
}

PointMatrix matrix(const Context& context, const Points& input, const PointOptions& options) try {
  detail::refuse_limit(options, "matrix");
  const auto job =
      detail::make_matrix_job(context, detail::compare_points(input, options), {detail::Type::f64, options.square});
  PointMatrix matrix;
  detail::stream_into(context, *job, detail::values_of(matrix, options.metric));
  return matrix;
} catch (...) {
  detail::rethrow_as_error();
}

PointNeighbours knn(const Context& context, const Points& input, const PointOptions& options) try {
  const auto comparison = detail::compare_points(input, options);
  detail::Records records(context, *detail::make_knn_job(context, comparison, options.k, options.self));
  PointNeighbours neighbours;
  records.move_field(0, neighbours.j, options.k);
  records.move_field(1, detail::values_of(neighbours, options.metric), options.k);
  return neighbours;
} catch (...) {
  detail::rethrow_as_error();
}

PointPairs within(const Context& context, const Points& input, const PointOptions& options) try {
  const auto job = detail::make_within_job(context, detail::compare_points(input, options), options.max_pairs);
  return detail::point_pairs_of(context, job, options.metric);
} catch (...) {
  detail::rethrow_as_error();
}

Counts count_within(const Context& context, const Points& input, const PointOptions& options) try {
  return {detail::last_field_of(context, detail::make_count_job(context, detail::compare_points(input, options)))};
} catch (...) {
  detail::rethrow_as_error();
}

PointPairs closest(const Context& context, const Points& input, const PointOptions& options) try {
  if (options.self) detail::refuse("`self` is for `knn`: `closest` never pairs a row with itself");
  const auto job = detail::make_closest_job(context, detail::compare_points(input, options), options.k);
  return detail::point_pairs_of(context, job, options.metric);
} catch (...) {
  detail::rethrow_as_error();
}

Counts histogram(const Context& context, const Points& input, const PointOptions& options) try {
  const auto job = detail::make_histogram_job(context, detail::compare_for_histogram(input, options), options.edges);
  return {detail::last_field_of(context, job)};
} catch (...) {
  detail::rethrow_as_error();
}

Clusters clusters(const Context& context, const Points& input, const PointOptions& options) try {
  if (options.queries) detail::refuse("`clusters` takes no queries");
  return detail::clusters_of(context, detail::compare_points(input, options), options);
} catch (...) {
  detail::rethrow_as_error();
}

PointPairs tree(const Context& context, const Points& input, const PointOptions& options) try {
  if (options.queries) detail::refuse("`tree` takes no queries");
  const auto job = detail::make_tree_job(context, detail::compare_points(input, options));
  return detail::point_pairs_of(context, job, options.metric);
} catch (...) {
  detail::rethrow_as_error();
}

Picks pick(const Context& context, const Points& input, const PointOptions& options) try {
  detail::refuse_limit(options, "pick");
  if (options.queries || !options.skip.empty() || !options.skip_same.empty()) {
    detail::refuse("`pick` takes no queries and skips no pairs; `have` takes the rows that are held already");
  }
  PointOptions with_held = options;
  with_held.queries = options.have;
  return detail::picks_of(context, detail::compare_points(input, with_held), options);
} catch (...) {
  detail::rethrow_as_error();
}

}  // namespace everypair
