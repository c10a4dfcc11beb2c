// A State at any place in a file, under a checksum.
#pragma once
#include <optional>

#include "everypair/core/state.hpp"
#include "everypair/files/file.hpp"

namespace everypair::detail {

// Returns where it ends.
std::int64_t write_state_at(const File& file, std::int64_t offset, const State& state);

// Nothing where it is damaged, or does not end by `end`.
std::optional<State> read_state_at(const File& file, std::int64_t offset, std::int64_t end);

}  // namespace everypair::detail
