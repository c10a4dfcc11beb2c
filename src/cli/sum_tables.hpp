// The tables and lists that `sum` reads.
#pragma once
#include <memory>

#include "everypair/api/sum_request.hpp"
#include "everypair/cli/run.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

bool box_is_from_file(const Arguments& arguments);

// All of it is collective.
class SumTables {
 public:
  // Reads the headers. The labels go to `presentation` when the columns are read.
  SumTables(Run& run, Presentation& presentation);

  const SumInput& input() const { return input_; }

 private:
  void open_files();
  Table read_columns(const TableHeader& header, const std::vector<int>& columns);
  void read_lists(SumProblem& problem);

  Run& run_;
  Presentation& presentation_;
  std::unique_ptr<TableFile> input_file_;
  std::unique_ptr<TableFile> query_file_;
  std::vector<std::int64_t> groups_;  // of the rows that have been read
  SumInput input_;
};

}  // namespace everypair::detail
