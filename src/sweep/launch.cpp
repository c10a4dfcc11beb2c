// Starts and ends MPI.
#include "everypair/sweep/launch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include "everypair/core/clock.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/sweep/mpi_ranks.hpp"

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
  int size = 1;
  if (started_) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  ranks_ = make_ranks(size > 1 ? MPI_COMM_WORLD : MPI_COMM_NULL);
}

Launch::~Launch() {
  ranks_.reset();
  if (started_) MPI_Finalize();
}

void Launch::require_joined() const {
  const std::vector<int> sizes = stated_sizes();
  if (!started_ || ranks_->size() > 1 || sizes.empty() || std::ranges::min(sizes) == 1) return;
  refuse(
      "the launcher started {} processes, but this build's MPI ({}) cannot join them, so each would do the whole job; "
      "use that MPI's own mpirun, or a plugin of srun's that it knows (srun --mpi=list)",
      sizes.front(), mpi_version());
}

bool Launch::all_failed() const {
  if (ranks_->size() == 1) return true;
  // All else goes through a duplicate of this communicator, so only failed ranks can meet here.
  constexpr double kPatience = 10;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (const Stopwatch clock; clock.seconds() < kPatience;) {
    int met = 0;
    MPI_Test(&request, &met, MPI_STATUS_IGNORE);
    if (met != 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

void Launch::abort(int status) const {
  if (started_) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

}  // namespace everypair::detail
