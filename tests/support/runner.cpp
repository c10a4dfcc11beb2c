// Catch2's runner, with the same order and seed on every rank.
#include "support/runner.hpp"

#include <cstdlib>
#include <vector>

#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

namespace {

bool launched() { return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr; }

}  // namespace

MPI_Comm test_communicator() { return launched() ? MPI_COMM_WORLD : MPI_COMM_NULL; }

int run_tests(int argc, char** argv, const std::function<int(const std::function<int()>&)>& around) {
  std::vector<const char*> words(argv, argv + argc);
  words.insert(words.end(), {"--order", "decl", "--rng-seed", "1"});
  if (launched()) MPI_Init(&argc, &argv);
  const int status = around([&] { return Catch::Session().run(static_cast<int>(words.size()), words.data()); });
  if (launched() && status != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  if (launched()) MPI_Finalize();
  return status == 0 ? 0 : 1;
}
