// For the layout detector: the names of the columns in a comment above the rows.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

bool is_identifier(const std::string& text);

struct CommentedHeader {
  std::vector<std::string> names;  // empty where no comment has them
  std::int64_t line = 0;
  bool is_in_prose = false;  // as in `# columns: m x y`, and so in doubt; there may be other words among them
};

// The last such comment above `first_row`. One that has the chosen `column`, if any, may have names of any kind.
CommentedHeader find_commented_header(const std::vector<Line>& sample, std::int64_t first_row, int width,
                                      const std::string& column);

}  // namespace everypair::detail
