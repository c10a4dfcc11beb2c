// What the user has said of a text, where its content leaves doubt.
#pragma once
#include <optional>

namespace everypair::detail {

struct TextOptions {
  std::optional<bool> has_header;  // --header
  char decimal_mark = 0;           // --decimal

  // Queries may be laid out otherwise than the input, so in them `has_header` decides only what is in doubt.
  bool is_of_queries = false;
};

}  // namespace everypair::detail
