// The list of commands.
#include "everypair/cli/command.hpp"

namespace everypair::detail {

// Sums and formulas.
Command sum_command();
Command formulas_command();

// Rows.
Command eval_command();
Command top_command();

// Searches.
Command matrix_command();
Command knn_command();
Command within_command();
Command closest_command();
Command histogram_command();
Command clusters_command();
Command pick_command();
Command tree_command();

// The rest.
Command compile_command();
Command merge_command();
Command generate_command();
Command info_command();

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      // Sums and formulas.
      sum_command(),

      // Rows.
      eval_command(),
      top_command(),

      // Searches.
      matrix_command(),
      knn_command(),
      within_command(),
      closest_command(),
      histogram_command(),
      clusters_command(),
      pick_command(),
      tree_command(),

      // The rest.
      formulas_command(),
      compile_command(),
      merge_command(),
      generate_command(),
      info_command(),
  };
  return all;
}

}  // namespace everypair::detail
