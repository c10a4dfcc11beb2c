// Takes the named sequences of one file into an alignment, and says what is wrong with them.
#pragma once
#include <algorithm>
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

  void add(std::string_view letters, std::int64_t line) {
    const std::int64_t unknown_before = alignment_.counts().unknown;
    const std::size_t stray = alignment_.add(letters);
    if (stray != letters.npos || alignment_.counts().sites > kMaxInputWidth) refuse_letters(letters, stray, line);
    if (alignment_.counts().unknown > unknown_before) gaps_ += std::count(letters.begin(), letters.end(), '-');
  }

  // Returns the ids.
  Labels finish(const Warn& warn);

 private:
  std::string_view id() const { return ids_[ids_.size() - 1]; }
  void end_record();
  [[noreturn]] void refuse_letters(std::string_view letters, std::size_t stray, std::int64_t line) const;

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
