// Launches of teams of warps, and a thread's place in its team.
#pragma once
#include "everypair/exec/device.hpp"

#define EVERYPAIR_DEVICE __device__ __forceinline__

namespace everypair::detail::tensor {

inline constexpr int kLanes = 32;
inline constexpr unsigned kAllLanes = ~0U;

// Teams are launched a warp wide.
EVERYPAIR_DEVICE int lane() { return static_cast<int>(threadIdx.x); }
EVERYPAIR_DEVICE int warp() { return static_cast<int>(threadIdx.y); }
EVERYPAIR_DEVICE int quad() { return lane() >> 2; }
EVERYPAIR_DEVICE int place_in_quad() { return lane() & 3; }
EVERYPAIR_DEVICE unsigned thread() { return threadIdx.y * kLanes + threadIdx.x; }
EVERYPAIR_DEVICE int lanes_before(unsigned lanes) { return __popc(lanes & ((1U << lane()) - 1)); }

template <class Functor>
struct OneToEachTeam {
  Functor functor;

  EVERYPAIR_DEVICE void operator()(std::int64_t place, std::int64_t /*warp*/) const {
    __syncthreads();  // shows the compiler that the whole team is here
    functor(__shfl_sync(kAllLanes, static_cast<std::uint32_t>(static_cast<std::uint64_t>(place) / kLanes), 0));
  }
};

// A whole team calls `functor` with its number. It is a tile of a range, since a TeamPolicy starts with a loop on a
// lock after which the compiler no longer trusts a warp to stay together. The bounds leave a thread 128 registers, so
// 16 warps share a multiprocessor whatever the size of a team. The hint passes the functor as an argument, with no wait
// for constant memory.
template <class Functor>
void launch_teams(const char* label, const Device& device, std::int64_t teams, int warps, const Functor& functor) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Cuda, Kokkos::Rank<2, Kokkos::Iterate::Left, Kokkos::Iterate::Left>,
                                       Kokkos::IndexType<std::int64_t>, Kokkos::LaunchBounds<16 * kLanes, 1>>;
  const Policy policy(device.space(), {0, 0}, {teams * kLanes, std::int64_t{warps}}, {kLanes, warps});
  Kokkos::parallel_for(label,
                       Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight),
                       OneToEachTeam<Functor>{functor});
}

inline constexpr int kTeamWarps = 4;  // where each has a task of its own

template <class Functor>
struct OneToEachWarp {
  Functor functor;
  std::int64_t count;

  EVERYPAIR_DEVICE void operator()(std::uint32_t team) const {
    const std::int64_t n = std::int64_t{team} * kTeamWarps + __shfl_sync(kAllLanes, warp(), 0);
    if (n < count) functor(static_cast<std::uint32_t>(n));
  }
};

// A whole warp calls `functor` for each number below `count`.
template <class Functor>
void launch_warps(const char* label, const Device& device, std::int64_t count, const Functor& functor) {
  launch_teams(label, device, (count + kTeamWarps - 1) / kTeamWarps, kTeamWarps,
               OneToEachWarp<Functor>{functor, count});
}

}  // namespace everypair::detail::tensor
