// Catch2's runner, with the same order and seed on every rank.
#include "support/runner.hpp"

#include <cstdlib>
#include <vector>

#include "everypair/mpi/world.hpp"

#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

using namespace everypair::detail;

namespace {

Communicator launched_ranks = kNoCommunicator;

}  // namespace

Communicator test_communicator() { return launched_ranks; }

int run_tests(int argc, char** argv, const std::function<int(const std::function<int()>&)>& around) {
  std::vector<const char*> words(argv, argv + argc);
  words.insert(words.end(), {"--order", "decl", "--rng-seed", "1"});
  const bool launched = std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
  if (launched) launched_ranks = start_mpi(argc, argv);
  const int status = around([&] { return Catch::Session().run(static_cast<int>(words.size()), words.data()); });
  if (launched && status != 0) abort_mpi(1);
  if (launched) end_mpi();
  return status == 0 ? 0 : 1;
}
