// The lines of a text that are not blank, with their numbers.
#pragma once
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/read/byte_stream.hpp"

namespace everypair::detail {

struct Line {
  std::string text;
  std::int64_t number = 0;
};

// Takes LF, CRLF or CR as the end of a line, skips a UTF-8 byte-order mark, and refuses zero bytes.
class LineReader {
 public:
  explicit LineReader(ByteStream stream);

  const std::string& name() const { return stream_.name(); }

  // `line` lasts until the next call.
  bool next(std::string_view& line);
  std::int64_t number() const { return number_; }

  // Copies of the first lines, from which the layout of the rest is told. `next` still gives them.
  std::vector<Line> sample();

  // Drops the lines of the sample that stand before this one.
  void skip_to(std::int64_t number);

  template <class... Values>
  [[noreturn]] void refuse_at(std::int64_t number, fmt::format_string<Values...> cause, Values&&... values) const {
    refuse("{}, line {}: {}", name(), number, fmt::format(cause, std::forward<Values>(values)...));
  }

  template <class... Values>
  [[noreturn]] void refuse_line(fmt::format_string<Values...> cause, Values&&... values) const {
    refuse_at(number_, cause, std::forward<Values>(values)...);
  }

 private:
  bool next_unseen(std::string_view& line);
  bool fill();

  ByteStream stream_;
  Array buffer_;
  std::string_view unread_;  // within the buffer
  char line_end_ = '\n';
  std::deque<Line> sampled_;
  Line replayed_;
  std::int64_t lines_seen_ = 0;
  std::int64_t number_ = 0;
};

}  // namespace everypair::detail
