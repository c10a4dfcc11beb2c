// Brings the vectors of input and queries to one width and one order of bits, and says where they may be unlike.
#pragma once
#include <optional>

#include "everypair/io/read/vector_file.hpp"

namespace everypair::detail {

// How wide the hex numbers are whose leading zeros may be left out, or 0. For queries, `input` is not null.
std::int64_t number_width(const BitOptions& options, const VectorFile* input);

// Makes `queries` of --query.
void match_vectors(VectorFile& input, std::optional<VectorFile>& queries, const BitOptions& options, const Warn& warn);

}  // namespace everypair::detail
