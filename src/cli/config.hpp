// Options from a TOML file.
#pragma once
#include "everypair/cli/arguments.hpp"
#include "everypair/cli/command.hpp"
#include "everypair/core/ranks.hpp"

namespace everypair::detail {

// Collective. Adds the options in the file of --config that `arguments` lacks.
void read_config(const Command& command, Arguments& arguments, Ranks& ranks);

}  // namespace everypair::detail
