// Tells the separator and the header of a text of slots from its first lines.
#pragma once
#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/text_options.hpp"

namespace everypair::detail {

struct SlotLayout {
  char separator = '\t';
  int width = 0;                    // in cells; 0 where there are no rows
  std::vector<std::string> header;  // empty, or a name for each
  std::int64_t widths_line = 0;     // that sets the width: the header, or else the first row
  std::int64_t first_line = 0;      // no row stands before it
  bool starts_with_ids = false;     // by the first column's name, or by a cell that is no number
};

SlotLayout find_slot_layout(const std::vector<Line>& sample, const std::string& file, const TextOptions& options,
                            bool of_alleles, const Warn& warn);

// Whether a first column of this name holds the ids, as `FILE` or `Sample ID` does.
bool names_ids(std::string_view name);

// Whether the first name only hints at that, as `doc` does, or any word before `h1`, `h2` and so on.
bool may_start_with_ids(const std::vector<std::string>& names);

}  // namespace everypair::detail
