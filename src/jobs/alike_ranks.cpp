// Ranks compare their tiles, and what their math functions make of the same arguments.
#include "everypair/jobs/alike_ranks.hpp"

#include <algorithm>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/kernels/math/functions.hpp"

namespace everypair::detail {
namespace {

#if defined(KOKKOS_ENABLE_CUDA)

std::uint64_t rounding_of(const ExecutionSpace& space) {
  return 10 * space.cuda_device_prop().major + space.cuda_device_prop().minor;
}

#elif EVERYPAIR_HAS_LANES

// Makers' estimates of inverse roots differ, and so do SLEEF's versions and the code that it picks for a processor.
template <class Real>
std::uint64_t checksum_of_samples() {
  std::vector<Lanes<Real> > values;
  for (int k = 0; k < 1024; ++k) {
    const Lanes<Real> x(Real(1) + Real(k) / Real(341));
    values.insert(values.end(), {math::rsqrt(x), math::fast::rsqrt(x), math::fast::reciprocal(x), math::exp(x),
                                 math::log(x), math::erfc(x), math::sin(x)});
  }
  return checksum(std::as_bytes(std::span(values)));
}

std::uint64_t rounding_of(const ExecutionSpace& /*space*/) {
  return checksum_of_samples<float>() ^ checksum_of_samples<double>();
}

#else

std::uint64_t rounding_of(const ExecutionSpace& /*space*/) { return 0; }

#endif

struct Traits {
  std::int64_t tiles;
  std::uint64_t rounding;
};

}  // namespace

void require_alike_ranks(const Context& context, const Job& job, const Plan& plan, Ranks& ranks) {
  if (ranks.size() == 1) return;
  const std::vector<Traits> all = ranks.gather(Traits{plan.tiles, job.is_exact() ? 0 : rounding_of(context.space)});
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].rounding != all[0].rounding) {
      refuse(
          "ranks 0 and {} round differently, so the result would depend on which did what; run one build on one kind "
          "of processor (in Slurm, choose the nodes with --constraint)",
          rank);
    }
    if (all[rank].tiles != all[0].tiles) {
      refuse("ranks 0 and {} cut the work into different tiles; run one build on one kind of hardware", rank);
    }
  }
}

}  // namespace everypair::detail
