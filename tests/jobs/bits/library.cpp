// The public calls on Views, alone and on several ranks.
#include "everypair/everypair.hpp"
#include "sample.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace bit_tests {
namespace {

using everypair::BitVectors;
using everypair::Context;
using everypair::detail::Array;
using everypair::detail::Device;
using everypair::detail::Place;

template <class T>
Kokkos::View<T**, Kokkos::LayoutRight, everypair::MemorySpace> upload(const T* values, std::int64_t rows,
                                                                      std::int64_t columns) {
  Kokkos::View<T**, Kokkos::LayoutRight, everypair::MemorySpace> view("rows", rows, columns);
  Device().copy(view.data(), Place::device, values, Place::host, rows * columns);
  return view;
}

BitVectors vectors_of(const Sample& sample, bool queries) {
  if (sample.shape().metric == Metric::snp) {
    std::string letters;
    for (const std::string& row : sample.letters(queries)) letters += row;
    for (std::size_t n = 0; n < letters.size(); n += 3) letters[n] = static_cast<char>(letters[n] - 'A' + 'a');
    return everypair::pack_sequences({},
                                     upload(letters.data(), std::ssize(sample.letters(queries)), sample.shape().width));
  }
  const everypair::detail::Comparison comparison = sample.comparison();
  const everypair::detail::BitRows& bits = (queries ? comparison.rows() : comparison.input).bit_set().bits;
  return {upload(bits.words.as<const std::uint64_t>().data(), bits.rows, bits.words_per_row()), bits.width};
}

// Those that are not empty.
template <class... Views>
Columns download(const Views&... views) {
  std::vector<Array> arrays{Array::borrow(views.data(), static_cast<std::int64_t>(views.size()), {}, Place::device)...};
  std::erase_if(arrays, [](const auto& array) { return array.size() == 0; });
  return columns_of(arrays);
}

Columns download_pairs(const everypair::Pairs& pairs) {
  return download(pairs.i, pairs.j, pairs.distance, pairs.similarity);
}

}  // namespace

TEST_CASE("each library call gives every rank the whole result", "[mpi]") {
  everypair::Workspace workspace;
  const Context context{.communicator = test_communicator(), .workspace = &workspace};
  for (const SampleShape shape : {SampleShape{Metric::hamming, Data::clumped, 100, 1100},
                                  {Metric::hamming, Data::random, 7, 2},
                                  {Metric::hamming, Data::random, 64, 140000, 1},
                                  {Metric::tanimoto, Data::mixed, 166, 300},
                                  {Metric::tanimoto, Data::clumped, 64, 1100, 40},
                                  {Metric::snp, Data::clumped, 70, 200}}) {
    const Sample sample(shape);
    INFO(sample.name());
    const Metric metric = shape.metric;
    const BitVectors input = vectors_of(sample, false);
    const auto queries = shape.queries > 0 ? std::optional(vectors_of(sample, true)) : std::nullopt;
    const PlainLimit plain = sample.limit_for(0.05);
    const int most = plain.most.value_or(Ratio{}).numerator;
    const everypair::Limit limit = metric == Metric::tanimoto
                                       ? everypair::Limit{.min_similarity = (1000 - most) / 1000.0}
                                       : everypair::Limit{.max_distance = most, .min_sites = plain.min_sites};

    const everypair::Matrix matrix = everypair::matrix(context, input, {metric, queries});
    CHECK(difference(download(matrix.distance, matrix.similarity), sample.matrix(false, false)) == "");

    const everypair::Neighbours nearest = everypair::knn(context, input, {4, metric, limit, queries});
    CHECK(nearest.j.extent(1) == 4);
    CHECK(difference(download(nearest.j, nearest.distance, nearest.similarity), sample.knn(4, plain)) == "");

    const everypair::WithinOptions passing{metric, limit, queries};
    CHECK(difference(download_pairs(everypair::within(context, input, passing)), sample.within(plain)) == "");
    CHECK(difference(download(everypair::count_within(context, input, passing).count), sample.counts(plain)) == "");

    const everypair::Pairs best = everypair::closest(context, input, {.k = 50, .metric = metric, .queries = queries});
    CHECK(difference(download_pairs(best), sample.closest(50, {})) == "");

    const everypair::Counts bins = everypair::histogram(context, input, {.metric = metric, .queries = queries});
    CHECK(difference(download(bins.count), {sample.histogram(100)[1]}) == "");

    if (queries) continue;
    everypair::ClusterOptions grouping{metric, limit};
    CHECK(difference(download(everypair::clusters(context, input, grouping).cluster), sample.components(plain)) == "");
    grouping.method = everypair::ClusterOptions::Method::butina;
    CHECK(difference(download(everypair::clusters(context, input, grouping).cluster), sample.butina(plain)) == "");
  }
}

TEST_CASE("calls with a workspace allocate only their results once it is warm") {
  static int allocations = 0;
  const Sample sample({Metric::hamming, Data::clumped, 100, 1100});
  const BitVectors input = vectors_of(sample, false);
  const auto allocations_of_knn = [&](const Context& context) {
    allocations = 0;
    Kokkos::Tools::Experimental::set_allocate_data_callback(
        [](Kokkos::Tools::SpaceHandle, const char*, const void*, std::uint64_t) { ++allocations; });
    const everypair::Neighbours nearest = everypair::knn(context, input, {.k = 4});
    Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);
    CHECK(difference(download(nearest.j, nearest.distance), sample.knn(4, {})) == "");
    return allocations;
  };
  everypair::Workspace workspace;
  CHECK(allocations_of_knn({.workspace = &workspace}) > 2);
  CHECK(allocations_of_knn({.workspace = &workspace}) == 2);
  CHECK(allocations_of_knn({}) > 2);
  CHECK(workspace.bytes() > 0);
  workspace.release();
  CHECK(workspace.bytes() == 0);
}

TEST_CASE("bad input to a library call throws on every rank", "[mpi]") {
  using everypair::Error;
  const Context context{.communicator = test_communicator()};
  const BitVectors input = vectors_of(Sample({Metric::hamming, Data::random, 100, 50}), false);
  const BitVectors wider = vectors_of(Sample({Metric::hamming, Data::random, 101, 5}), false);
  CHECK_THROWS_AS(everypair::knn(context, input, {.k = 0}), Error);
  CHECK_THROWS_AS(everypair::knn(context, input, {.queries = wider}), Error);
  CHECK_THROWS_AS(everypair::knn(context, input, {.metric = Metric::snp}), Error);
  CHECK_THROWS_AS(everypair::matrix(context, {input.words, 90}), Error);
  CHECK_THROWS_AS(everypair::matrix(context, {input.words, 129}), Error);
  CHECK_THROWS_AS(everypair::matrix(context, {}), Error);
  CHECK_THROWS_AS(everypair::within(context, input, {}), Error);
  CHECK_THROWS_AS(everypair::within(context, input, {.limit = {.min_similarity = 0.5}}), Error);
  CHECK_THROWS_AS(everypair::within(context, input, {.limit = {.max_distance = -1}}), Error);
  CHECK_THROWS_AS(everypair::within(context, input, {.limit = {.max_distance = 100}, .max_pairs = 1224}), Error);
  CHECK(everypair::within(context, input, {.limit = {.max_distance = 100}, .max_pairs = 1225}).i.size() == 1225);
  CHECK_THROWS_AS(everypair::histogram(context, input, {.bins = 10}), Error);
}

}  // namespace bit_tests
