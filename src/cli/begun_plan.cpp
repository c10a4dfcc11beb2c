// Only the root reads the checkpoint.
#include "everypair/cli/begun_plan.hpp"

#include "everypair/io/progress_files.hpp"

namespace everypair::detail {

std::optional<bool> began_with_tile_plan(Run& run) {
  const std::optional<std::string> path = run.arguments().text("--checkpoint");
  if (!path) return std::nullopt;
  const State begun = run.ranks().from_root([&]() -> State {
    const std::optional<JobRecord> job = job_of_checkpoint(*path);
    if (!job) return {};
    return {{job->identity.contains(kTilePlanName) ? "listed" : "whole", Array()}};
  });
  return begun.empty() ? std::nullopt : std::optional(begun.contains("listed"));
}

}  // namespace everypair::detail
