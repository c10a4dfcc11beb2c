// Reads what launchers leave in the environment.
#include "everypair/mpi/launch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/mpi/world.hpp"

namespace everypair::detail {
namespace {

std::vector<int> numbers_in(const std::vector<const char*>& variables) {
  std::vector<int> numbers;
  for (const char* const name : variables) {
    if (const char* const value = std::getenv(name)) numbers.push_back(std::atoi(value));
  }
  return numbers;
}

// What launchers say of this process's rank, and of the number of ranks. One launcher may run inside another.
std::vector<int> stated_ranks() {
  return numbers_in({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID"});
}

std::vector<int> stated_sizes() {
  const char* const job = std::getenv("PMIX_NAMESPACE");
  if (job != nullptr && std::string_view(job).starts_with("slurm.")) return numbers_in({"SLURM_STEP_NUM_TASKS"});
  return numbers_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
}

}  // namespace

int launched_rank() {
  const std::vector<int> ranks = stated_ranks();
  return ranks.empty() ? 0 : ranks.front();
}

Launch::Launch(int& argc, char**& argv, bool wants_ranks) {
  const std::vector<int> sizes = stated_sizes();
  started_ = wants_ranks && !stated_ranks().empty() && (sizes.empty() || std::ranges::max(sizes) > 1);
  ranks_ = make_ranks(started_ ? start_mpi(argc, argv) : kNoCommunicator);
}

Launch::~Launch() {
  ranks_.reset();
  if (started_) end_mpi();
}

void Launch::require_joined() const {
  const std::vector<int> sizes = stated_sizes();
  if (!started_ || ranks_->size() > 1 || sizes.empty() || std::ranges::min(sizes) == 1) return;
  if (mpi_version() == "none") {
    refuse(
        "the launcher started {} processes, but this build has no MPI, so each would do the whole job; give each its "
        "own --part, or use a build with MPI",
        sizes.front());
  }
  refuse(
      "the launcher started {} processes, but this build's MPI ({}) cannot join them, so each would do the whole job; "
      "use a build with the launcher's MPI, or a plugin of srun's that this one knows (srun --mpi=list)",
      sizes.front(), mpi_version());
}

bool Launch::all_failed() const {
  constexpr double kPatience = 10;
  return ranks_->size() == 1 || all_arrive(kPatience);
}

}  // namespace everypair::detail
