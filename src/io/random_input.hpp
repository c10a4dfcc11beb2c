// Writes random inputs. They depend on the seed alone, and a smaller input is the start of a larger one.
#pragma once
#include <cstdint>
#include <string>

#include "everypair/io/output.hpp"

namespace everypair::detail {

struct RandomInput {
  std::string path;  // as for a result, or .txt; empty: standard output
  std::int64_t rows = 0;
  std::uint64_t seed = 0;
  Provenance provenance;
};

// Text has a line of 0 and 1 a row. Arrays are packed where the width is whole bytes, and else hold 0 and 1.
void write_random_bits(const RandomInput& input, std::int64_t width);

// Uniform: x, y, z and w in [0, 1), m in [0.5, 1.5), q in [-1, 1).
void write_random_points(const RandomInput& input);

}  // namespace everypair::detail
