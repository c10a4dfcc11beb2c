// Ranks compare their tiles, and what their math functions make of the same arguments.
#include "everypair/jobs/alike_ranks.hpp"

#include <algorithm>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/core/instruction_set.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/kernels/cpu/entry_points.hpp"

namespace everypair::detail {
namespace {

#if defined(KOKKOS_ENABLE_CUDA)

std::uint64_t rounding_of(const ExecutionSpace& space) {
  return 10 * space.cuda_device_prop().major + space.cuda_device_prop().minor;
}

#else

std::uint64_t rounding_of(const ExecutionSpace& /*space*/) {
  if constexpr (kOnHost) return cpu_kernels().rounding_checksum();
  return 0;
}

#endif

struct Traits {
  std::int64_t tiles;
  std::uint64_t rounding;
};

}  // namespace

void require_alike_ranks(const Context& context, const Job& job, const Plan& plan, Ranks& ranks) {
  if (ranks.size() == 1) return;
  const std::vector<Traits> all = ranks.gather(Traits{plan.tiles, job.is_exact() ? 0 : rounding_of(context.space)});
  const char* const or_limit = instruction_sets().empty() ? "" : ", or give all the same EVERYPAIR_INSTRUCTIONS";
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].rounding != all[0].rounding) {
      refuse(
          "ranks 0 and {} round differently, so the result would depend on which did what; run one build on one kind "
          "of processor (in Slurm, choose the nodes with --constraint){}",
          rank, or_limit);
    }
    if (all[rank].tiles != all[0].tiles) {
      refuse("ranks 0 and {} cut the work into different tiles; run one build on one kind of hardware{}", rank,
             or_limit);
    }
  }
}

}  // namespace everypair::detail
