// Evaluates a formula for listed pairs of rows, by the loop that its sums have for that.
#pragma once
#include "everypair/exec/threads.hpp"
#include "everypair/jobs/points/formula.hpp"
#include "everypair/kernels/points/formula_pairs.hpp"

namespace everypair::detail {

class ListedFormula {
 public:
  static constexpr std::int64_t kStripPairs = 1024;  // whose list and values stay in a core's first cache

  // The rows hold the formula's terms, and lie on the device.
  ListedFormula(const Device& device, const PairFormula& formula, const PointSet& rows_i, const PointSet& rows_j)
      : device_(device),
        formula_(formula),
        row_terms_(pack(rows_i, 0, formula.kernel.row_terms)),
        column_terms_(pack(rows_j, formula.kernel.row_terms, formula.kernel.column_terms)) {}

  // `values` gets `count` for each output of f(i, j), and then as many for what row j receives.
  void evaluate(const ListedPair* listed, std::int64_t count, double* values) const {
    const ListWork work = work_on(listed, count, values);
    if (formula_.kernel.launches) return formula_.kernel.list(work, 0, count);
    on_host_threads(ceil_div(count, kStripPairs), [&](const auto& next) {
      for (std::int64_t first = next() * kStripPairs; first < count; first = next() * kStripPairs) {
        formula_.kernel.list(work, first, std::min(first + kStripPairs, count));
      }
    });
  }

  // The same on the calling thread, where the kernel launches nothing.
  void evaluate_here(const ListedPair* listed, std::int64_t count, double* values) const {
    if (count > 0) formula_.kernel.list(work_on(listed, count, values), 0, count);
  }

  template <class Work>
  void on_host_threads([[maybe_unused]] std::int64_t items, [[maybe_unused]] const Work& work) const {
    if constexpr (kOnHost) on_threads(device_, "formula::strips", items, work);
  }

 private:
  Buffer<double> pack(const PointSet& set, int first, int terms) const {
    const TermLayout layout = formula_.kernel.layout;
    const std::int64_t rows = ceil_div(set.rows, layout.block) * layout.block;
    auto packed = device_.allocate<double>("formula::terms", rows * layout.padded(terms));
    const double* const from = set.values.data_if<double>() + first;
    device_.for_each("formula::pack", set.rows,
                     points::PackFormulaTerms{from, set.dimensions, terms, layout, packed.data()});
    return packed;
  }

  ListWork work_on(const ListedPair* listed, std::int64_t count, double* values) const {
    return {{.device = &device_,
             .functor = formula_.functor.data(),
             .row_terms = row_terms_.data(),
             .column_terms = column_terms_.data(),
             .partials = values,
             .code = formula_.kernel.code},
            listed,
            count};
  }

  Device device_;
  const PairFormula& formula_;
  Buffer<double> row_terms_;
  Buffer<double> column_terms_;
};

}  // namespace everypair::detail
