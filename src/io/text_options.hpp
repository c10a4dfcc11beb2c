// What the user has said of a text, where its content leaves doubt.
#pragma once
#include <optional>

namespace everypair::detail {

struct TextOptions {
  std::optional<bool> has_header;  // --header
  char decimal_mark = 0;           // --decimal

  // In queries `has_header` is --query-header, and messages name their options.
  bool is_of_queries = false;
};

}  // namespace everypair::detail
