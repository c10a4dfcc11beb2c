// The public calls: Views to a comparison, a job to its end, and its columns to Views.
#include <algorithm>
#include <map>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits.hpp"
#include "everypair/jobs/bits/bit_job.hpp"
#include "everypair/kernels/bits/packing.hpp"
#include "everypair/mpi/communicator.hpp"

namespace everypair::detail {
namespace {

// A result as runs of records in host memory, each one array a field.
using RecordRuns = std::vector<std::vector<Array>>;

BitRows borrow_rows(const BitVectors::Words& words, std::int64_t width) {
  BitRows rows{static_cast<std::int64_t>(words.extent(0)), width,
               Array::borrow(words.data(), static_cast<std::int64_t>(words.size()))};
  if (static_cast<std::int64_t>(words.extent(1)) != rows.words_per_row() || !words.span_is_contiguous()) {
    refuse("a width of {} needs contiguous rows of {} words, not {}", width, rows.words_per_row(), words.extent(1));
  }
  return rows;
}

BitSet borrow_set(const Context& context, const BitVectors& vectors) {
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
  if (const auto used = static_cast<int>(vectors.width % 64); used > 0) {
    std::int64_t strays = 0;
    Kokkos::parallel_reduce(
        "everypair::bits::check_width",
        Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(context.space, 0, set.bits.rows),
        CountStrayBits{{vectors.words.data(), set.bits.words_per_row()}, used}, strays);
    if (strays > 0) refuse("{} rows have bits set past the width of {}", strays, vectors.width);
  }
  return set;
}

Comparison compare_views(const Context& context, const BitVectors& input, const std::optional<BitVectors>& queries,
                         Metric metric, const Limit& limit = {}) {
  Comparison comparison;
  comparison.input = borrow_set(context, input);
  if (queries) comparison.queries = borrow_set(context, *queries);
  comparison.resident = true;
  comparison.metric = metric;
  comparison.max_distance = limit.max_distance;
  if (limit.min_similarity) comparison.min_similarity = fmt::format("{}", *limit.min_similarity);
  comparison.min_sites = limit.min_sites;
  return comparison;
}

// Keeps copies of a stream's blocks, under names that sort as the result does.
class BlockKeeper final : public Sink {
 public:
  void begin(Tiles batch) override { tile_ = batch.first; }

  void write(const Block& block) override {
    for (const Array& column : block.columns) {
      const Array copy(column.type(), column.size());
      std::copy(column.bytes().begin(), column.bytes().end(), copy.bytes().begin());
      arrays_[fmt::format("{:020}_{:020}", tile_, arrays_.size())] = copy;
    }
  }

  // Collective: the blocks of all ranks.
  RecordRuns take(Ranks& ranks, std::size_t fields) {
    State all;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      State theirs = rank == ranks.rank() ? std::exchange(arrays_, {}) : State{};
      ranks.broadcast(theirs, rank);
      all.merge(theirs);
    }
    RecordRuns runs;
    for (const auto& [name, array] : all) {
      if (runs.empty() || runs.back().size() == fields) runs.emplace_back();
      runs.back().push_back(array);
    }
    return runs;
  }

 private:
  std::int64_t tile_ = 0;
  State arrays_;
};

RecordRuns records_of(const Context& context, const std::unique_ptr<Job>& job) {
  if (job->stream() == nullptr) {
    complete(context, *job);
    return {job->fold().result().columns};
  }
  BlockKeeper keeper;
  complete(context, *job, &keeper);
  return keeper.take(*make_ranks(context.communicator), job->stream()->fields.size());
}

// Moves one field into a new View with `width` records a row; the View is empty where the field has another type.
template <class View>
void move_field(const Context& context, RecordRuns& runs, std::size_t field, View& view, std::int64_t width = 1) {
  using T = typename View::value_type;
  if (runs.empty() || runs.front()[field].type() != type_of<T>()) return;
  std::int64_t size = 0;
  for (const auto& run : runs) size += run[field].size();
  const auto label = Kokkos::view_alloc(Kokkos::WithoutInitializing, "everypair::bits::result");
  if constexpr (View::rank == 2) {
    view = View(label, size / width, width);
  } else {
    view = View(label, size);
  }
  T* next = view.data();
  for (auto& run : runs) {
    const auto values = run[field].as<const T>();
    Kokkos::deep_copy(context.space, Buffer<T>(next, values.size()), HostAlias<const T>(values.data(), values.size()));
    context.space.fence();
    next += values.size();
    run[field] = {};
  }
}

Pairs pairs_of(const Context& context, const std::unique_ptr<Job>& job) {
  RecordRuns runs = records_of(context, job);
  Pairs pairs;
  move_field(context, runs, 0, pairs.i);
  move_field(context, runs, 1, pairs.j);
  move_field(context, runs, 2, pairs.distance);
  move_field(context, runs, 2, pairs.similarity);
  return pairs;
}

Buffer<std::int64_t> last_field_of(const Context& context, const std::unique_ptr<Job>& job) {
  RecordRuns runs = records_of(context, job);
  Buffer<std::int64_t> values;
  move_field(context, runs, runs.front().size() - 1, values);
  return values;
}

}  // namespace
}  // namespace everypair::detail

namespace everypair {

BitVectors pack_sequences(const Context& context,
                          const Kokkos::View<const char**, Kokkos::LayoutRight, MemorySpace>& letters) try {
  if (!letters.span_is_contiguous()) detail::refuse("the letters must be contiguous");
  const auto sites = static_cast<std::int64_t>(letters.extent(1));
  const std::int64_t words = (sites + 63) / 64;
  const BitVectors::Words::non_const_type bits("everypair::bits::letters", letters.extent(0), 4 * words);
  const BitVectors::Words::non_const_type known("everypair::bits::known", letters.extent(0), words);
  detail::for_each_place(context.space, "pack_letters", static_cast<std::int64_t>(known.size()),
                         detail::PackLetters{letters.data(), sites, bits.data(), known.data()});
  context.space.fence();
  return {bits, sites, known};
} catch (...) {
  detail::rethrow_as_error();
}

Matrix matrix(const Context& context, const BitVectors& input, const MatrixOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options.queries, options.metric);
  const detail::MatrixForm form{detail::value_field(options.metric).type, options.square};
  auto runs = detail::records_of(context, detail::make_matrix_job(context, comparison, form));
  Matrix matrix;
  detail::move_field(context, runs, 0, matrix.distance);
  detail::move_field(context, runs, 0, matrix.similarity);
  return matrix;
} catch (...) {
  detail::rethrow_as_error();
}

Neighbours knn(const Context& context, const BitVectors& input, const NearestOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options.queries, options.metric, options.limit);
  auto runs = detail::records_of(context, detail::make_knn_job(context, comparison, options.k));
  Neighbours neighbours;
  detail::move_field(context, runs, 0, neighbours.j, options.k);
  detail::move_field(context, runs, 1, neighbours.distance, options.k);
  detail::move_field(context, runs, 1, neighbours.similarity, options.k);
  return neighbours;
} catch (...) {
  detail::rethrow_as_error();
}

Pairs within(const Context& context, const BitVectors& input, const WithinOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options.queries, options.metric, options.limit);
  return detail::pairs_of(context, detail::make_within_job(context, comparison, options.max_pairs));
} catch (...) {
  detail::rethrow_as_error();
}

Counts count_within(const Context& context, const BitVectors& input, const WithinOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options.queries, options.metric, options.limit);
  return {detail::last_field_of(context, detail::make_count_job(context, comparison))};
} catch (...) {
  detail::rethrow_as_error();
}

Pairs closest(const Context& context, const BitVectors& input, const NearestOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options.queries, options.metric, options.limit);
  return detail::pairs_of(context, detail::make_closest_job(context, comparison, options.k));
} catch (...) {
  detail::rethrow_as_error();
}

Counts histogram(const Context& context, const BitVectors& input, const HistogramOptions& options) try {
  const auto comparison = detail::compare_views(context, input, options.queries, options.metric);
  return {detail::last_field_of(context, detail::make_histogram_job(context, comparison, options.bins))};
} catch (...) {
  detail::rethrow_as_error();
}

Clusters clusters(const Context& context, const BitVectors& input, const ClusterOptions& options) try {
  const auto comparison = detail::compare_views(context, input, {}, options.metric, options.limit);
  return {detail::last_field_of(context, options.method == ClusterOptions::Method::butina
                                             ? detail::make_butina_job(context, comparison)
                                             : detail::make_components_job(context, comparison))};
} catch (...) {
  detail::rethrow_as_error();
}

}  // namespace everypair
