// Fits threads to a rank's cores, and finds what is wrong with how ranks were placed.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/ranks.hpp"
#include "everypair/front/runtime.hpp"

namespace everypair::detail {

struct Placement {
  int threads = 1;
  int ranks_on_node = 1;
  int ranks_on_gpu = 1;
  std::string summary;
  std::vector<std::string> warnings;
};

// Both are collective: the first before Kokkos starts, the second after.
Placement place_threads(std::optional<int> wanted, Ranks& ranks);
void review_placement(Placement& placement, const Runtime& runtime, Ranks& ranks);

// Where this is one of several tasks that srun started without MPI.
std::optional<std::string> advice_on_lone_tasks(const Ranks& ranks);

}  // namespace everypair::detail
