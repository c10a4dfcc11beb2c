// The request that all searches share, and the job for each, without Kokkos in sight.
#pragma once
#include <memory>
#include <optional>
#include <string>

#include "everypair/core/bit_set.hpp"
#include "everypair/kernels/metric.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// What every search of one input by one metric would work out again.
struct PreparedInput;

// Whether a search by a similarity's limit orders the rows by weight, and visits only the tiles that can pass.
enum class TileSkipping : std::uint8_t { where_it_pays, always, never };

// A job's identity has this entry where its tiles are listed, so a checkpoint tells which it was begun with.
inline constexpr const char* kTilePlanName = "tile plan";

// What all searches start from. Copies share the arrays, which lie on the host or the device.
struct Comparison {
  BitSet input;
  std::optional<BitSet> queries;
  std::shared_ptr<const PreparedInput> prepared;  // of the input; unused if it was made for another metric

  Metric metric = Metric::hamming;
  std::optional<std::string> alpha;  // Tversky's weights, as decimals
  std::optional<std::string> beta;
  std::optional<std::int64_t> max_distance;
  std::optional<std::string> min_similarity;  // a decimal
  std::int64_t min_sites = 0;

  // The pairs that are left out. The groups are an i64 for each row, or empty. `skip` is an i64 array on the host, with
  // i and j for each pair, which within one set stands for both orders.
  Array groups;
  Array query_groups;
  Array skip;

  bool portable = false;               // do without the tuned engine
  std::optional<std::int64_t> buffer;  // the pairs that a job holds at a time
  TileSkipping skipping = TileSkipping::where_it_pays;

  // Whether (i, j) has the value of (j, i).
  bool is_symmetric() const;

  // As i < j. Otherwise each row i meets every row j, but in one set never itself.
  bool meets_each_pair_once() const { return !queries && is_symmetric(); }

  bool has_skips() const { return groups.size() + query_groups.size() + skip.size() > 0; }

  const BitSet& rows() const { return queries ? *queries : input; }
  std::int64_t pairs() const;

  // The rows that one row is paired with.
  std::int64_t partners() const { return input.bits.rows - (queries ? 0 : 1); }

  // The width as users know it, and the most that two of these rows can differ by. Only for sequences are they unlike.
  std::int64_t width() const { return metric == Metric::snp ? input.sites : input.bits.width; }
  std::int64_t reach() const { return metric == Metric::snp ? input.known.width : input.bits.width; }
};

struct MatrixForm {
  Type type = Type::u32;   // f64 for a similarity, else an integer type of up to 4 bytes that holds the reach
  bool square = false;     // for one set, every (i, j) and not only i < j
  bool long_form = false;  // records of i, j and the value
};

Type narrowest_unsigned(std::int64_t most);

// Refuses a metric, weights and limit that do not fit together, whatever the rows.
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

// `bins` is for similarities alone.
std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        std::optional<std::int64_t> bins);

// The empty fold of any of them.
std::unique_ptr<Fold> restore_search_fold(const Context& context, const State& recipe);

}  // namespace everypair::detail
