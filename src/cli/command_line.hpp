// From the words that were typed to a command and its arguments.
#pragma once
#include <string>
#include <vector>

#include "everypair/cli/arguments.hpp"
#include "everypair/cli/command.hpp"
#include "everypair/core/ranks.hpp"

namespace everypair::detail {

struct CommandLine {
  const Command* command = nullptr;  // null where `answer` is all that was asked for
  std::string answer;                // to --help or --version
  Arguments arguments;
  std::vector<std::string> kokkos_flags;
  std::string typed;          // the whole line, quoted for a shell
  bool compile_only = false;  // under `everypair compile`
};

// Collective. `words` leaves out the program's name.
CommandLine parse_command_line(std::vector<std::string> words, Ranks& ranks);

}  // namespace everypair::detail
