// Pair sums as a job for the sweep, without Kokkos.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "everypair/kernels/sum/kernel.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {

struct Context;

// What row j receives from the pair i > j: f(j, i), -f(i, j) or f(i, j).
enum class Mirror : std::uint8_t { swap, minus, plus };

// Two row numbers, from 0. In one set their order does not matter; with queries they are (query, input).
struct RowPair {
  std::int64_t i = 0;
  std::int64_t j = 0;
};

// Lists may hold repeats, in any order.
struct SumOptions {
  Mirror mirror = Mirror::swap;
  Reduce reduce = Reduce::sum;
  bool self = false;  // each row also receives f(i, i), and the total half of it
  bool allow_nonfinite = false;

  std::vector<RowPair> skip;
  std::vector<std::int64_t> skip_lower_index;  // i (i - 1) / 2 + j
  std::vector<std::int64_t> skip_same;         // a group for each row of the input, then for each query
  std::vector<std::int64_t> drop;              // rows of the input that take part in no pair
  std::optional<std::vector<RowPair>> only;    // these pairs alone, less those that are left out
};

namespace detail {

inline constexpr std::int64_t kMostSumRows = 4'000'000'000;
inline constexpr int kMostSumChannels = 1024;
inline constexpr int kMostWeights = 4096;

struct SpatialFrame;
struct GradientSweeps;

// Terms that a kernel for products takes in loops of its own: see Products in kernels/sum/work.hpp.
struct ProductTerms {
  std::vector<Array> row_positions;
  std::vector<Array> column_positions;
  bool reads_square = false;
  bool reads_dot = false;
  std::vector<Array> weights;  // all finite
};

struct SumProblem {
  SumKernel kernel;
  Array functor;        // its bytes, in any element type; zeros stand in for those that are missing at the end
  std::string formula;  // any text that tells this function from others, for checkpoints and parts

  // Stands in a checkpoint for the bytes of a user's functor, which may hold pointers and padding: a checksum of some
  // sums.
  std::optional<Array> functor_sample;

  // One array of the functor's Real for each of its terms, with a value a row, or one value for all rows. They lie
  // on the host or the device.
  std::vector<Array> row_terms;     // of the queries, if there are any
  std::vector<Array> column_terms;  // of the input
  ProductTerms products;
  std::int64_t rows = 0;  // of the input
  std::optional<std::int64_t> queries;

  std::vector<std::string> fields;  // a name for each channel; those beyond the last name are discarded
  int outputs = 1;                  // the first channels; the rest are gradients
  int bare_outputs = 0;             // the last of the outputs, which give a total and no column

  SumOptions options;
  std::vector<std::int64_t> dropped_queries;

  // Where set, the pairs are found by a spatial plan. Without orientation, it may take either row of a pair as row i.
  std::shared_ptr<const SpatialFrame> frame;
  bool is_oriented = true;

  // Pairs with parameters of their own, which `options` skips. The terms of `valued` have a row for each of them.
  std::vector<RowPair> valued_pairs;
  std::shared_ptr<const SumProblem> valued;

  std::shared_ptr<const GradientSweeps> gradient;
};

// What follows the sweep of another reduction than the sum, for the gradient of its first output. Each function makes a
// sum from doubles on the host: that output's `results`, and a weight for each row or one for all.
struct GradientSweeps {
  std::vector<std::string> fields;  // of the last sum, those that give a total and no column first
  int bare_fields = 0;
  std::function<std::shared_ptr<const SumProblem>(const Array& results)> ties;  // under min and max
  std::function<std::shared_ptr<const SumProblem>(const Array& results, const Array& weights)> last;
};

// The result has Layout::rows and fields of the functor's Real. With Reduce::sum, `totals` holds a double for each
// output. Throws Error for row numbers out of range, a row paired with itself in `only`, and options that contradict
// each other. A result that is not finite is refused, naming the first such pair; the terms are not searched for NaN.
std::unique_ptr<Job> make_sum_job(const Context& context, std::shared_ptr<const SumProblem> problem);

// The names of that result's fields.
std::vector<std::string> result_columns(const SumProblem& problem);

// The part of those checks that needs no more of the problem than its rows and options.
void validate_rows_and_options(const SumProblem& problem);

// Whether the pair (i, j) is kept, `only` aside; in one set, in either order. The problem needs no more than its rows
// and options, which must be in range.
std::function<bool(std::int64_t, std::int64_t)> pair_filter(const SumProblem& problem);

// An empty fold from what Fold::recipe gave.
std::unique_ptr<Fold> restore_sum_fold(const Context& context, const State& recipe);

}  // namespace detail
}  // namespace everypair
