// Starts and ends MPI.
#include "everypair/mpi/world.hpp"

#include <array>
#include <cstdlib>
#include <thread>

#include "everypair/core/clock.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {

Communicator start_mpi(int& argc, char**& argv) {
  int provided = 0;
  int size = 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size > 1 ? MPI_COMM_WORLD : MPI_COMM_NULL;
}

void end_mpi() { MPI_Finalize(); }

Communicator communicator_of(int handle) {
  int started = 0;
  int ended = 0;
  int level = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) refuse("--comm: it is of no running {}, which this build uses", mpi_version());
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED) refuse("--comm: MPI must be started with the thread level serialized or multiple");
  return MPI_Comm_f2c(handle);
}

void abort_mpi(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

// All else goes through a duplicate of this communicator, so no other call can meet this one.
bool all_arrive(double seconds) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (const Stopwatch clock; clock.seconds() < seconds;) {
    int met = 0;
    MPI_Test(&request, &met, MPI_STATUS_IGNORE);
    if (met != 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

}  // namespace everypair::detail
