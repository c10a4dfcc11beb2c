// The request that all searches share, and the job for each, without Kokkos in sight.
#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/periodic_box.hpp"
#include "everypair/core/row_set.hpp"
#include "everypair/kernels/metric.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// What every search of one input by one metric would work out again.
struct PreparedInput {
  virtual ~PreparedInput() = default;
};

struct DistanceFormula;
struct PairWeight;

namespace points {
struct Loops;
}

// Whether a search by a similarity's limit orders the rows by weight, and visits only the tiles that can pass.
// With `never`, a GPU's search for neighbours also keeps the tiles below the diagonal.
enum class TileSkipping : std::uint8_t { where_it_pays, always, never };

// What all searches start from. Copies share the arrays, which lie on the host or the device.
struct Comparison {
  RowSet input;
  std::optional<RowSet> queries;                  // of the same kind
  std::shared_ptr<const PreparedInput> prepared;  // of the input; unused if it was made for another metric

  Metric metric = Metric::hamming;
  std::shared_ptr<const DistanceFormula> formula;  // of Metric::formula
  std::optional<std::string> alpha;                // Tversky's weights, as decimals
  std::optional<std::string> beta;
  std::optional<double> max_distance;
  std::optional<std::string> min_similarity;  // a decimal
  std::int64_t min_sites = 0;

  // Of points. A formula has its box within it.
  PeriodicBox box;
  bool sky = false;                          // each is a right ascension and a declination
  std::shared_ptr<const PairWeight> weight;  // of a histogram; it has a row of terms for each row and query

  // The pairs that are left out. The groups are an i64 for each row, or empty. `skip` is an i64 array on the host, with
  // i and j for each pair, which within one set stands for both orders.
  Array groups;
  Array query_groups;
  Array skip;
  bool has_two_groups = false;  // as in Skips

  bool is_subset = false;              // of rows whose size was checked as a whole
  bool portable = false;               // do without the tuned engine
  std::optional<std::int64_t> buffer;  // the pairs that a job holds at a time
  TileSkipping skipping = TileSkipping::where_it_pays;
  const points::Loops* point_loops = nullptr;  // for tests: in place of the build's own, and filtering at any size

  // Whether (i, j) has the value of (j, i).
  bool is_symmetric() const;

  // As i < j. Otherwise each row i meets every row j, but in one set never itself.
  bool meets_each_pair_once() const { return !queries && is_symmetric(); }

  bool has_skips() const { return groups.size() + query_groups.size() + skip.size() > 0; }

  const RowSet& rows() const { return queries ? *queries : input; }
  std::int64_t pairs() const;

  // The rows that one row is paired with.
  std::int64_t partners() const { return input.count() - (queries ? 0 : 1); }

  // The bits, sites, slots or dimensions of a row.
  std::int64_t width() const;

  // The most that two rows of bits, sites or alleles can differ by.
  std::int64_t reach() const { return metric == Metric::snp ? input.bit_set().known.width : width(); }
};

struct MatrixForm {
  Type type = Type::u32;   // f64, or for a distance of bits an integer type of up to 4 bytes that holds the reach
  bool square = false;     // for one set, every (i, j) and not only i < j
  bool long_form = false;  // records of i, j and the value
};

Type narrowest_unsigned(std::int64_t most);

// Refuses a metric, weights and limit that do not fit together, whatever the rows of the input's kind.
void check_metric(const Comparison& comparison);

// Goes by the input and the metric alone.
std::shared_ptr<const PreparedInput> prepare_input(const Context& context, const Comparison& comparison);

// The similarity of each row of the input to itself, as f64 on the host.
Array own_similarities(const Comparison& comparison);

std::unique_ptr<Job> make_matrix_job(const Context& context, const Comparison& comparison, MatrixForm form);
std::unique_ptr<Job> make_knn_job(const Context& context, const Comparison& comparison, std::int64_t k,
                                  bool self = false);
std::unique_ptr<Job> make_within_job(const Context& context, const Comparison& comparison, std::int64_t max_pairs);
std::unique_ptr<Job> make_count_job(const Context& context, const Comparison& comparison);
std::unique_ptr<Job> make_closest_job(const Context& context, const Comparison& comparison, std::int64_t k);
std::unique_ptr<Job> make_components_job(const Context& context, const Comparison& comparison);
std::unique_ptr<Job> make_butina_job(const Context& context, const Comparison& comparison);
std::unique_ptr<Job> make_dbscan_job(const Context& context, const Comparison& comparison, std::int64_t min_samples);
std::unique_ptr<Job> make_tree_job(const Context& context, const Comparison& comparison);

// `preferences` is empty, or an f64 for each row on the host; the highest comes first.
std::unique_ptr<Job> make_leader_job(const Context& context, const Comparison& comparison, const Array& preferences);

struct PickRequest {
  std::int64_t k = 1;
  std::optional<std::int64_t> first{};
  std::optional<Comparison> held{};  // the rows to pick from as queries, against those that are held already
};

// From a comparison whose queries are the rows that are held.
Comparison against_held(Comparison comparison);

std::unique_ptr<Job> make_pick_job(const Context& context, const Comparison& comparison, PickRequest request);

// A job that lists pairs of sequences or allele profiles, with one more column: the sites that both rows know.
std::unique_ptr<Job> with_sites(const Context& context, const Comparison& comparison, std::unique_ptr<Job> job);

// As ClusterOptions::Method.
enum class ClusterMethod : std::uint8_t { components, butina, dbscan, leader };
inline const std::vector<std::string> kClusterMethodNames{"components", "butina", "dbscan", "leader"};

// One of those four.
struct Clustering {
  ClusterMethod method = ClusterMethod::components;
  std::optional<std::int64_t> min_samples{};
  std::optional<Array> preferences{};  // empty while they are yet to be read

  void check() const;
  std::unique_ptr<Job> make_job(const Context& context, const Comparison& comparison) const;
};

// Of bits or slots. `bins` is for similarities alone.
std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        std::optional<std::int64_t> bins);

// Of points. Refuses edges that are not finite or do not ascend.
std::unique_ptr<Job> make_histogram_job(const Context& context, Comparison comparison, std::vector<double> edges);

// The empty fold of any of them.
std::unique_ptr<Fold> restore_search_fold(const Context& context, const State& recipe);

}  // namespace everypair::detail
