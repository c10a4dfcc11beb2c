// The options that commands share, and the help that lists them.
#pragma once
#include <string>
#include <vector>

#include "everypair/cli/command.hpp"

namespace everypair::detail {

// The command's own, then the shared ones that apply to it.
std::vector<Option> options_of(const Command& command);

inline bool is_positional(const Option& option) { return !option.name.starts_with('-'); }
inline bool is_flag(const Option& option) { return !is_positional(option) && option.value.empty(); }
inline bool takes_several(const Option& option) {
  return option.kind == Option::Kind::repeatable || option.kind == Option::Kind::inputs;
}

std::string program_help();
std::string command_help(const Command& command);

}  // namespace everypair::detail
