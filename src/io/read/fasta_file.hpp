// Reads aligned sequences from FASTA.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/labels.hpp"
#include "everypair/io/read/alignment.hpp"
#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

bool is_fasta(const std::vector<Line>& sample);

// Adds the file's sequences and returns their ids.
Labels read_fasta(LineReader& lines, Alignment& alignment, const Warn& warn);

}  // namespace everypair::detail
