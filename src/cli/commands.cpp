// The list of commands.
#include "everypair/cli/command.hpp"

namespace everypair::detail {

// Sums and formulas.

// Rows.

// Bit vectors.

// The rest.
Command compile_command();
Command merge_command();
Command generate_command();
Command info_command();

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      // Sums and formulas.

      // Rows.

      // Bit vectors.

      // The rest.
      compile_command(),
      merge_command(),
      generate_command(),
      info_command(),
  };
  return all;
}

}  // namespace everypair::detail
