// The tables and lists that `sum` reads.
#pragma once
#include <memory>

#include "everypair/cli/pair_binding.hpp"
#include "everypair/formula/terms.hpp"
#include "everypair/jobs/sum_job.hpp"

namespace everypair::detail {

// All of it is collective.
class SumTables {
 public:
  // Reads the headers.
  explicit SumTables(Run& run);

  const PairTable& input() const { return input_; }
  const std::optional<PairTable>& queries() const { return queries_; }

  // Reads the columns, which it returns as inputs of the formula, and the lists of pairs and rows. Fills in the sizes,
  // the lists and the labels.
  LeafValues read(const PairBinding& binding, SumProblem& problem, Presentation& presentation);

 private:
  struct Columns;

  Columns read_columns(const PairTable& table, const std::vector<InputSource>& sources, bool nan_is_read);
  void read_lists(SumProblem& problem);

  Run& run_;
  std::unique_ptr<TableFile> input_file_;
  std::unique_ptr<TableFile> query_file_;
  PairTable input_;
  std::optional<PairTable> queries_;
};

}  // namespace everypair::detail
