// The lines of a text that are not blank, with their numbers.
#pragma once
#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/input_limits.hpp"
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

  // So many bytes after a line may be read. They start with its line end, even where the text has none.
  static constexpr std::int64_t kPadding = 32;

  // `line` lasts until the next call.
  bool next(std::string_view& line) {
    const char* const start = unread_.data();
    const auto* const end = static_cast<const char*>(std::memchr(start, line_end_, unread_.size()));
    if (end == nullptr || end == start || !sampled_.empty()) return next_of_any_kind(line);
    const std::int64_t size = end - start - (end[-1] == '\r' ? 1 : 0);
    if (size == 0 || size > kMaxLineBytes || static_cast<unsigned char>(start[size - 1]) <= ' ') {
      return next_of_any_kind(line);
    }
    line = {start, static_cast<std::size_t>(size)};
    unread_.remove_prefix(end + 1 - start);
    number_ = ++lines_seen_;
    return true;
  }

  std::int64_t number() const { return number_; }

  char line_end() const { return line_end_; }

  // What is at hand after the last line that `next` gave, padded as a line is. It may end within a line.
  std::string_view following() const { return sampled_.empty() ? unread_ : std::string_view(); }

  // For one who reads from `following`: drops its first bytes, and counts their lines as they are used.
  void drop(std::size_t bytes) { unread_.remove_prefix(bytes); }
  void count_lines(std::int64_t lines) { number_ = lines_seen_ += lines; }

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
  bool next_of_any_kind(std::string_view& line);
  bool next_unseen(std::string_view& line);
  bool fill();
  void pad();

  ByteStream stream_;
  Array buffer_;
  std::string_view unread_;  // within the buffer
  char line_end_ = '\n';
  std::deque<Line> sampled_;
  std::string replayed_;
  std::int64_t lines_seen_ = 0;
  std::int64_t number_ = 0;
};

}  // namespace everypair::detail
