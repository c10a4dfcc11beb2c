// Chooses the columns that are the position of a table's rows, and says where that choice is in doubt.
#pragma once
#include <string>
#include <vector>

#include "everypair/api/call.hpp"

namespace everypair::detail {

class Position {
 public:
  // `typed` is the request's position. Without queries, `queries` is the same object as `input`. An axis that the
  // input lacks must be among `stand_ins`.
  Position(const Call& call, std::vector<std::string> typed, const TableHeader& input, const TableHeader& queries,
           const std::vector<std::string>& stand_ins = {});

  // Names that `TableHeader::find` takes. There may be none.
  const std::vector<std::string>& axes() const { return axes_; }

  // For a job that uses the position: refuses one that cannot be meant, and warns of one that may not be.
  // `also_read` names the columns that the job reads for themselves, as a formula reads q in q_j.
  void check(const std::vector<std::string>& also_read = {}) const;

 private:
  std::string axis_name(int column) const;
  void add_matches(const std::string& pattern);
  void check_default(const std::vector<bool>& is_read) const;
  void check_left_out(const TableHeader& table) const;
  void check_queries(const std::vector<std::string>& also_read) const;

  const Call& call_;
  const TableHeader& input_;
  const TableHeader& queries_;
  std::vector<std::string> typed_;
  std::vector<std::string> patterns_;  // those of its items that stand for whatever columns match
  std::vector<int> matched_;           // the input's columns that do
  std::vector<std::string> axes_;
};

}  // namespace everypair::detail
