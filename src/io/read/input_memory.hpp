// Brings an input file into memory, or refuses one that cannot fit.
#pragma once
#include <string>

#include "everypair/core/growing_array.hpp"

namespace everypair::detail {

// The bytes of a file, read-only, under an InputWatch for as long as they last.
Array map_file(const std::string& path);

// Refuses, in the name of `file`, what this machine's memory could never hold.
void check_memory(double bytes, const std::string& file);

}  // namespace everypair::detail
