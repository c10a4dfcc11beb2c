// Cuts and parses the usual rows of a table in one pass, many at a time.
#pragma once
#include <cstdint>
#include <span>
#include <string_view>

#include "everypair/io/read/decimal.hpp"

namespace everypair::detail {

struct ParsedCell {
  const char* start = nullptr;
  const char* end = nullptr;
  double number = kUndecided;
  bool has_new_mark = false;  // the number has a decimal mark that is not the known one

  std::string_view text() const { return {start, static_cast<std::size_t>(end - start)}; }

  // Undecided also where the mark has yet to be taken note of.
  double settled_number() const { return has_new_mark ? kUndecided : number; }
};

struct RowSyntax {
  int width = 1;
  char separator = ',';
  char line_end = '\n';
  char known_mark = 0;  // a point, a comma or none
};

// Takes whole lines off the front of `text` while `cells` has room, and returns how many. It stops at any line that
// `Cells` must cut or that may be no row. `text` must be padded as a LineReader's lines are.
int take_plain_rows(std::string_view& text, const RowSyntax& syntax, std::span<ParsedCell> cells);

}  // namespace everypair::detail
