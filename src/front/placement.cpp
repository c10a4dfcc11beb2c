// Ranks compare their nodes, cores and cards.
#include "everypair/front/placement.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "everypair/core/amounts.hpp"
#include "everypair/front/build_info.hpp"

namespace everypair::detail {
namespace {

struct Seat {
  std::uint64_t node = 0;
  cpu_set_t cores{};
};

Seat own_seat() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  Seat seat{checksum(std::as_bytes(std::span(name)))};
  sched_getaffinity(0, sizeof seat.cores, &seat.cores);
  return seat;
}

bool share_cores(Seat one, Seat other) {
  CPU_AND(&one.cores, &one.cores, &other.cores);
  return one.node == other.node && CPU_COUNT(&one.cores) > 0;
}

int from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? 0 : std::max(std::atoi(value), 0);
}

}  // namespace

Placement place_threads(std::optional<int> wanted, Ranks& ranks) {
  const Seat mine = own_seat();
  const std::vector<Seat> seats = ranks.gather(mine);
  const auto sharing = std::ranges::count_if(seats, [&](const Seat& seat) { return share_cores(mine, seat); });
  const int cores = usable_cores();
  if (!wanted && from_environment("OMP_NUM_THREADS") > 0) wanted = from_environment("OMP_NUM_THREADS");

  Placement placement;
  placement.threads = wanted.value_or(std::max(cores / std::max(static_cast<int>(sharing), 1), 1));
  placement.ranks_on_node = static_cast<int>(std::ranges::count(seats, mine.node, &Seat::node));

  // Under Slurm, the node's other cores may be other jobs'.
  const int granted = from_environment("SLURM_CPUS_ON_NODE");
  const long on_node = granted > 0 ? granted : sysconf(_SC_NPROCESSORS_ONLN);
  const bool launched = ranks.size() > 1 || from_environment("OMPI_COMM_WORLD_SIZE") > 0;
  const bool one_core = cores == 1 || (cores == 2 && on_node > 4 * placement.ranks_on_node);  // with its twin thread
  if (launched && one_core && on_node >= 2 * placement.ranks_on_node) {
    placement.warnings.push_back(
        fmt::format("each rank is bound to one core, and the node has {}; pass --bind-to none to mpirun, or "
                    "--cpus-per-task to srun",
                    on_node));
  }
  return placement;
}

void review_placement(Placement& placement, const Runtime& runtime, Ranks& ranks) {
  const Gpu gpu = runtime.gpu();
  const BuildInfo build = build_info();
  const std::string rank_count = counted(ranks.size(), "rank");
  if (gpu.name.empty()) {
    placement.summary = fmt::format("{} of {}, {} with {} vectors", rank_count, counted(runtime.threads(), "thread"),
                                    build.backend, build.vector_instructions);
  } else {
    placement.warnings.clear();  // a rank with a GPU needs no more than one core
    const std::vector<std::uint64_t> cards = ranks.gather(gpu.id);
    const auto distinct = std::ssize(std::set(cards.begin(), cards.end()));
    placement.ranks_on_gpu = static_cast<int>(std::ranges::count(cards, gpu.id));
    placement.summary = fmt::format("{} on {}, {}", rank_count, counted(distinct, "GPU"), gpu.name);
    if (distinct < ranks.size()) {
      placement.warnings.push_back(
          fmt::format("{} share {}; start one rank for each GPU (mpirun --map-by ppr:GPUS:node, or srun "
                      "--gpus-per-task=1)",
                      rank_count, counted(distinct, "GPU")));
    }
  }
  if (const auto advice = advice_on_lone_tasks(ranks); advice && from_environment("SLURM_PROCID") == 0) {
    placement.warnings.push_back(*advice);
  }
}

std::optional<std::string> advice_on_lone_tasks(const Ranks& ranks) {
  if (ranks.size() > 1 || from_environment("SLURM_STEP_NUM_TASKS") <= 1) return std::nullopt;
  return "srun's tasks do not know of each other, so each runs on its own; to share one job, name the site's MPI "
         "plugin, as in srun --mpi=pmix or SLURM_MPI_TYPE=pmix";
}

}  // namespace everypair::detail
