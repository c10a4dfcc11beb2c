// Makes the bit jobs, without Kokkos in sight.
#pragma once
#include <memory>
#include <optional>
#include <string>

#include "everypair/core/bit_set.hpp"
#include "everypair/kernels/bits/metric.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// What all bit jobs start from. Copies share the rows, which lie on the host or the device.
struct Comparison {
  BitSet input;
  std::optional<BitSet> queries;

  Metric metric = Metric::hamming;
  std::optional<std::int64_t> max_distance;
  std::optional<std::string> min_similarity;  // a decimal
  std::int64_t min_sites = 0;

  bool portable = false;               // do without the tuned engine
  std::optional<std::int64_t> buffer;  // the pairs that a job holds at a time

  const BitSet& rows() const { return queries ? *queries : input; }
  std::int64_t pairs() const;

  // The rows that one row is paired with.
  std::int64_t partners() const { return input.bits.rows - (queries ? 0 : 1); }

  // The width as users know it, and the most that two of these rows can differ by. Only for sequences are they unlike.
  std::int64_t width() const { return metric == Metric::snp ? input.sites : input.bits.width; }
  std::int64_t reach() const { return metric == Metric::snp ? input.known.width : input.bits.width; }
};

struct MatrixForm {
  Type type = Type::u32;   // f64 for Tanimoto, else an integer type of up to 4 bytes that holds the reach
  bool square = false;     // for one set, every (i, j) and not only i < j
  bool long_form = false;  // records of i, j and the value
};

Type narrowest_unsigned(std::int64_t most);

std::unique_ptr<Job> make_matrix_job(const Context& context, const Comparison& comparison, MatrixForm form);
std::unique_ptr<Job> make_knn_job(const Context& context, const Comparison& comparison, std::int64_t k);
std::unique_ptr<Job> make_within_job(const Context& context, const Comparison& comparison, std::int64_t max_pairs);
std::unique_ptr<Job> make_count_job(const Context& context, const Comparison& comparison);
std::unique_ptr<Job> make_closest_job(const Context& context, const Comparison& comparison, std::int64_t k);
std::unique_ptr<Job> make_components_job(const Context& context, const Comparison& comparison);
std::unique_ptr<Job> make_butina_job(const Context& context, const Comparison& comparison);

// `bins` is for Tanimoto alone.
std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        std::optional<std::int64_t> bins);

// The empty fold of any of them.
std::unique_ptr<Fold> restore_bit_fold(const Context& context, const State& recipe);

}  // namespace everypair::detail
