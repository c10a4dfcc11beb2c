// A pair source: a comparison's rows on the device, and the engine that meets their pairs. The searches know rows only
// through this page.
#pragma once
#include <functional>

#include "everypair/jobs/search/scoring.hpp"
#include "everypair/jobs/search/searches.hpp"
#include "everypair/kernels/engine.hpp"

namespace everypair::detail {

class PairSource : public Engine {
 public:
  // The limit, or the worst score where there is none.
  virtual Score max_score() const = 0;

  // The rows, the metric, the limit and the skips, in a form that is the same for those that mean the same. After
  // `plan`.
  virtual State identity() const = 0;

  // The comparison with its rows where `load` has put them, so that another source need not copy them again.
  virtual Comparison on_device() const = 0;

  // Of each row of the input with itself, on the device. After `load`.
  virtual Array own_scores() const = 0;
};

// What every source has in its identity. `of_rows` gives that of the input or the queries.
State shared_identity(const Comparison& comparison, Metric metric, Score limit, State of_skips,
                      const std::function<Array(const RowSet&)>& of_rows);

// `queries` count only where the comparison has some.
Comparison with_rows(Comparison comparison, RowSet input, RowSet queries);

// Checks the comparison and allocates nothing large. `kind` is the reducer to come, with its sizes and null pointers.
std::unique_ptr<PairSource> make_source(const Device& device, const Comparison& comparison, const Reducer& kind);

// Refuses rows that do not fit each other or the metric.
Scoring scoring_of(const Comparison& comparison);

// The comparison among these rows of one set alone, in this order, with its rows on the device. Any `queries` are
// rows of that set too, and meet themselves unless a group leaves that out. All rows in their order are not copied.
Comparison subset_of(const Device& device, const Comparison& comparison, std::span<const RowNumber> rows,
                     std::span<const RowNumber> queries = {});

// A whole comparison of one set, on the host.
State save_comparison(const Device& device, const Comparison& comparison);
Comparison restore_comparison(const State& saved);

}  // namespace everypair::detail
