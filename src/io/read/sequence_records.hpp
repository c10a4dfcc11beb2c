// Takes the named sequences of one file into an alignment, and says what is wrong with them.
#pragma once
#include <string>
#include <string_view>

#include "everypair/core/labels.hpp"
#include "everypair/io/read/alignment.hpp"
#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

// `line` is the number that a message gives.
class SequenceRecords {
 public:
  SequenceRecords(const LineReader& lines, Alignment& alignment) : lines_(lines), alignment_(alignment) {}

  bool empty() const { return ids_.empty(); }

  // Ends the sequence before. One with no id is called by its number.
  void start(std::string_view id, std::int64_t line);
  void add(std::string_view letters, std::int64_t line);

  // Returns the ids.
  Labels finish(const Warn& warn);

 private:
  std::string_view id() const { return ids_[ids_.size() - 1]; }
  void end_record();

  const LineReader& lines_;
  Alignment& alignment_;
  Labels ids_;
  std::int64_t record_line_ = 0;
  std::int64_t gaps_ = 0;
  std::int64_t mostly_unknown_ = 0;
  std::string first_unknown_;
  bool has_uracil_ = false;
};

// Whether the text has nothing but bases, N, gaps and blanks.
inline bool are_nucleotides(std::string_view text) { return text.find_first_not_of("ACGTUNacgtun-? \t") == text.npos; }

// Adds the sequence of --query.
void read_query_sequence(std::string_view letters, Alignment& alignment);

}  // namespace everypair::detail
