// `compile` is a prefix that the parser takes off. This is its help, and what happens when nothing follows it.
#include "everypair/cli/command.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {

Command compile_command() {
  return {.name = "compile",
          .summary = "Compile what a command would and stop, so that compute nodes need no compiler.",
          .example = "everypair compile sum inputs/atoms.csv --pair 'q_i*q_j*erfc(r)/r' --forces",
          .options = {{"COMMAND", "", "sum, eval or top."},
                      {"ARGUMENTS", "",
                       "As the command will get them. The cache is EVERYPAIR_CACHE, else the user's XDG cache.",
                       Option::Kind::repeatable}},
          .run = [](Run&) { refuse("compile needs a command and its arguments"); }};
}

}  // namespace everypair::detail
