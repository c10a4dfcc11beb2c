// Reads aligned sequences from PHYLIP: strict or relaxed, sequential or interleaved.
#pragma once
#include <vector>

#include "everypair/core/labels.hpp"
#include "everypair/io/read/alignment.hpp"
#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

// Whether the first lines are two counts, and then letters after names.
bool is_phylip(const std::vector<Line>& sample);

// Adds the file's sequences and returns their ids.
Labels read_phylip(LineReader& lines, Alignment& alignment, const Warn& warn);

}  // namespace everypair::detail
