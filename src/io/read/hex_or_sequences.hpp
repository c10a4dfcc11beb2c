// Sequences with no FASTA or PHYLIP around them can pass for hex.
#pragma once
#include <vector>

#include "everypair/io/read/vector_file.hpp"

namespace everypair::detail {

// For a file that was guessed to be hex: refuses digits that are all A and C, and short ones whose labels are
// sequences.
void refuse_sequences_as_hex(const VectorFile& file, const std::vector<Line>& sample);

}  // namespace everypair::detail
