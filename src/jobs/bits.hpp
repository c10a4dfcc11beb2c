// The library's calls on bit vectors, aligned sequences and slots. Each pairs one set with itself, and then never a row
// with itself; or, with queries, `i` runs over those and `j` over the input. Results are the same on every backend.
#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/sum_job.hpp"
#include "everypair/kernels/metric.hpp"

namespace everypair {

namespace detail {
struct PreparedVectors;
struct SlotSet;
}  // namespace detail

struct BitVectors {
  using Words = Kokkos::View<const std::uint64_t**, Kokkos::LayoutRight, MemorySpace>;

  // Rows x ceil(width / 64). Bit b of a row is bit b % 64 of its word b / 64; bits past the width must be 0.
  Words words{};
  std::int64_t width = 0;
  Words known{};                                              // set by `pack_sequences` alone
  std::shared_ptr<const detail::PreparedVectors> prepared{};  // set by `prepare` alone
  std::shared_ptr<const detail::SlotSet> slots{};             // set by `pack_slots` alone, in place of the words
};

// For Metric::snp, from rows x sites letters. A, C, G and T count, in either case; all else is unknown.
BitVectors pack_sequences(const Context& context,
                          const Kokkos::View<const char**, Kokkos::LayoutRight, MemorySpace>& letters);

namespace detail {
BitVectors pack_slots(const Context& context, const Array& values, std::int64_t slots, bool is_contiguous);
}

// For Metric::alleles, minhash and minmax: a copy of rows x slots, of any unsigned type. Among alleles, 0 is no call.
template <class View, class T = typename View::non_const_value_type>
requires std::is_unsigned_v<T> BitVectors pack_slots(const Context& context, const View& values) {
  const Kokkos::View<const T**, Kokkos::LayoutRight, MemorySpace> rows = values;
  const auto all =
      detail::Array::borrow(rows.data(), static_cast<std::int64_t>(rows.size()), {}, detail::Place::device);
  return detail::pack_slots(context, all, static_cast<std::int64_t>(rows.extent(1)), rows.span_is_contiguous());
}

// The same rows, with what each search of them by this metric would work out again: the check for stray bits, the
// packing and the order. The words must not change while the result is in use.
BitVectors prepare(const Context& context, const BitVectors& input, Metric metric = Metric::hamming);

// Which pairs pass.
struct Limit {
  std::optional<std::int64_t> max_distance{};  // Hamming, SNP and alleles
  std::optional<double> min_similarity{};      // the others; taken as its shortest decimal, so 7/10 passes 0.7
  std::int64_t min_sites = 0;                  // SNP and alleles: the sites that both rows must know
};

// In each set of options:
// - `alpha` and `beta` are Tversky's weights, taken as their shortest decimals. Where they differ, both orders of a
//   pair count.
// - `skip` lists pairs to leave out. `skip_same` has a group for each row of the input, then for each query, and leaves
//   out the pairs within a group.

struct MatrixOptions {
  Metric metric = Metric::hamming;
  std::optional<BitVectors> queries{};
  bool square = false;  // for one set: all rows x rows, not SciPy's condensed order
  std::optional<double> alpha{};
  std::optional<double> beta{};
};

struct NearestOptions {
  std::int64_t k = 1;
  Metric metric = Metric::hamming;
  Limit limit{};
  std::optional<BitVectors> queries{};
  std::optional<double> alpha{};
  std::optional<double> beta{};
  std::vector<RowPair> skip{};
  std::vector<std::int64_t> skip_same{};
  bool self = false;  // for `knn` on one set: a row is its own first neighbour, and one of the k
};

struct WithinOptions {
  Metric metric = Metric::hamming;
  Limit limit{};
  std::optional<BitVectors> queries{};
  std::int64_t max_pairs = 10'000'000'000;  // `within` throws where more pass
  std::optional<double> alpha{};
  std::optional<double> beta{};
  std::vector<RowPair> skip{};
  std::vector<std::int64_t> skip_same{};
};

struct HistogramOptions {
  Metric metric = Metric::hamming;
  std::optional<std::int64_t> bins{};  // similarities: equal bins from 0 to 1, by default 100
  std::optional<BitVectors> queries{};
  std::optional<double> alpha{};
  std::optional<double> beta{};
  std::vector<RowPair> skip{};
  std::vector<std::int64_t> skip_same{};
};

struct ClusterOptions {
  enum class Method : std::uint8_t { components, butina, dbscan, leader };

  Metric metric = Metric::hamming;
  Limit limit{};
  Method method = Method::components;
  std::optional<double> alpha{};
  std::optional<double> beta{};  // must equal alpha
  std::vector<RowPair> skip{};
  std::vector<std::int64_t> skip_same{};
  std::optional<std::int64_t> min_samples{};  // dbscan: a core row has so many within the limit, itself included
  std::vector<double> prefer{};               // leader: a number for each row, of which the highest come first
};

struct TreeOptions {
  Metric metric = Metric::hamming;
  Limit limit{};
  std::optional<double> alpha{};
  std::optional<double> beta{};  // must equal alpha
  std::vector<RowPair> skip{};
  std::vector<std::int64_t> skip_same{};
};

struct PickOptions {
  std::int64_t k = 1;
  Metric metric = Metric::hamming;
  std::optional<std::int64_t> first{};  // by default row 0, or the farthest from `have`
  std::optional<BitVectors> have{};     // rows that are held already
  std::optional<double> alpha{};
  std::optional<double> beta{};  // must equal alpha
};

// In each result, Hamming, SNP and alleles fill `distance` and the other metrics `similarity`; the other View is empty.

// Row by row.
struct Matrix {
  Kokkos::View<std::int32_t*, MemorySpace> distance;
  Kokkos::View<double*, MemorySpace> similarity;
};

// Rows x k, best first. Where there is none, j is -1 beside the worst possible value.
struct Neighbours {
  Kokkos::View<std::int64_t**, Kokkos::LayoutRight, MemorySpace> j;
  Kokkos::View<std::int32_t**, Kokkos::LayoutRight, MemorySpace> distance;
  Kokkos::View<double**, Kokkos::LayoutRight, MemorySpace> similarity;
};

// Within one set i < j, unless Tversky's weights differ.
struct Pairs {
  Kokkos::View<std::int64_t*, MemorySpace> i;
  Kokkos::View<std::int64_t*, MemorySpace> j;
  Kokkos::View<std::int32_t*, MemorySpace> distance;
  Kokkos::View<double*, MemorySpace> similarity;
};

struct Counts {
  Kokkos::View<std::int64_t*, MemorySpace> count;
};

struct Clusters {
  Kokkos::View<std::int64_t*, MemorySpace>
      cluster;  // for each row: its cluster's first row, centre or first core row; -1 for noise
};

// In the order of picking, each with its value to the nearest before it: infinity for the first, or minus infinity.
struct Picks {
  Kokkos::View<std::int64_t*, MemorySpace> i;
  Kokkos::View<double*, MemorySpace> distance;
  Kokkos::View<double*, MemorySpace> similarity;
};

// Every value.
Matrix matrix(const Context& context, const BitVectors& input, const MatrixOptions& options = {});

// Each row's k nearest, ties to the lower j.
Neighbours knn(const Context& context, const BitVectors& input, const NearestOptions& options);

// The pairs that pass the limit, by (i, j).
Pairs within(const Context& context, const BitVectors& input, const WithinOptions& options);

// For each row, how many rows pass the limit with it.
Counts count_within(const Context& context, const BitVectors& input, const WithinOptions& options);

// The k nearest pairs overall, ties by (i, j).
Pairs closest(const Context& context, const BitVectors& input, const NearestOptions& options);

// The pairs at each distance from 0 to the width, or in each bin of similarity.
Counts histogram(const Context& context, const BitVectors& input, const HistogramOptions& options = {});

// Connected components of the pairs that pass the limit, Butina's clusters as RDKit makes them, DBSCAN's or leaders'.
Clusters clusters(const Context& context, const BitVectors& input, const ClusterOptions& options);

// The minimum spanning tree, in the order (value, i, j). A limit or skipped pairs may leave a forest.
Pairs tree(const Context& context, const BitVectors& input, const TreeOptions& options = {});

// MaxMin: again and again the row that is farthest from all picked, ties to the lower row.
Picks pick(const Context& context, const BitVectors& input, const PickOptions& options);

// For each pair of sequences or allele profiles, the sites that both know.
Counts count_sites(const Context& context, const BitVectors& input, const Pairs& pairs,
                   const std::optional<BitVectors>& queries = {});

}  // namespace everypair
