// Starts and ends MPI.
#include "everypair/sweep/launch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "everypair/core/clock.hpp"
#include "everypair/sweep/mpi_ranks.hpp"

namespace everypair::detail {

Launch::Launch(int& argc, char**& argv) {
  constexpr std::array kLauncherMarks{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID"};
  started_ = std::ranges::any_of(kLauncherMarks, [](const char* name) { return std::getenv(name) != nullptr; });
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
