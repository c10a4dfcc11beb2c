// Tells how the run that a checkpoint is from numbered its tiles.
#pragma once
#include <optional>

#include "everypair/cli/run.hpp"

namespace everypair::detail {

// Collective. Whether that was by a tile plan, and not by the grid; nothing where there is no checkpoint yet.
std::optional<bool> began_with_tile_plan(Run& run);

}  // namespace everypair::detail
