// Takes a visitor over an area: picks the core that suits the job, owns the packed rows, and cuts areas among teams.
#pragma once
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <string>

#include "everypair/kernels/bits/cuda/few_core.hpp"
#include "everypair/kernels/bits/cuda/narrow_core.hpp"
#include "everypair/kernels/bits/cuda/wide_core.hpp"

namespace everypair::detail::tensor {

template <class T>
using DeviceArray = Kokkos::View<T*, Kokkos::Cuda::memory_space>;

template <class T>
DeviceArray<T> device_array(const std::string& label, std::int64_t size) {
  return DeviceArray<T>(Kokkos::view_alloc(Kokkos::WithoutInitializing, "everypair::bits::" + label), size);
}

template <class Slab>
Slab* slabs_in(const DeviceArray<uint4>& array) {
  return reinterpret_cast<Slab*>(array.data());
}

using EachRow = Kokkos::RangePolicy<Kokkos::Cuda, Kokkos::IndexType<std::int64_t>>;

// The bounds leave a thread 128 registers, so 16 warps share a multiprocessor whatever the size of a team. The hint
// passes the functor as an argument, with no wait for constant memory.
template <class Functor>
void launch_teams(const char* label, const Kokkos::Cuda& space, std::int64_t teams, int warps, const Functor& functor) {
  const Kokkos::TeamPolicy<Kokkos::Cuda, Kokkos::LaunchBounds<16 * kLanes, 1>> policy(space, static_cast<int>(teams),
                                                                                      warps, kLanes);
  Kokkos::parallel_for(
      label, Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight), functor);
}

template <class Core, class Visitor>
struct VisitShare {
  Core core;
  typename Visitor::Work work;
  Shares shares;

  template <class Team>
  __device__ void operator()(const Team& team) const {
    __shared__ typename Core::Shared for_core;
    __shared__ typename Visitor::template Shared<Core::kWarps> for_visitor;
    const Area area = shares.of(team.league_rank());
    if (area.empty()) return;
    Visitor visitor(work, for_visitor);
    core.run(visitor, for_core, area);
    visitor.finish();
    __syncthreads();
  }
};

// Of four warps, on the largest cards.
inline constexpr std::int64_t kTeamsAtOnce = 528;

// Each team gets all columns.
Shares whole_rows(const Area& area, std::int64_t height);

enum class CoreKind : std::uint8_t { few, narrow, wide };

class Scanner {
 public:
  // Goes by the sizes alone; `pack` is the first to read the rows.
  Scanner(const Kokkos::Cuda& space, const BitPairs& pairs);

  const Kokkos::Cuda& space() const { return space_; }
  const BitPairs& pairs() const { return pairs_; }
  CoreKind kind() const { return kind_; }
  int steps() const { return steps_; }

  std::int64_t bytes() const;
  void allocate();
  void pack();

  template <class Visitor>
  void scan(const char* label, const typename Visitor::Work& work, const Area& area) const {
    if (kind_ != CoreKind::narrow) return scan_weighted<Visitor>(label, work, area);
    const Shares shares = cut(area.trimmed(), kNarrowRows);
    if (steps_ == 1) return launch<Visitor>(label, narrow_core<1>(), work, shares);
    launch<Visitor>(label, narrow_core<2>(), work, shares);
  }

  // All that Tanimoto needs.
  template <class Visitor>
  void scan_weighted(const char* label, const typename Visitor::Work& work, const Area& area) const {
    if (kind_ == CoreKind::few) return launch<Visitor>(label, few_core(), work, cut(area.trimmed(), FewCore::kRows));
    launch<Visitor>(label, wide_core(), work, cut(area.trimmed(), WideCore::kRows));
  }

  // For launches that choose their own core and shares.
  template <class Visitor, class Core>
  void launch(const char* label, const Core& core, const typename Visitor::Work& work, const Shares& shares) const {
    if (shares.whole.empty()) return;
    const std::int64_t teams = shares.down * pieces_of(shares.whole.columns(), shares.span);
    launch_teams(label, space_, teams, Core::kWarps, VisitShare<Core, Visitor>{core, work, shares});
  }

  template <int kSteps>
  NarrowCore<kSteps> narrow_core() const {
    return {slabs_in<NarrowSlab>(queries_), slabs_in<NarrowSlab>(input_)};
  }
  WideCore wide_core() const;

 private:
  Shares cut(const Area& area, std::int64_t height) const;
  std::int64_t bytes_of(const BitSide& side) const;
  void pack(const BitSide& side, const DeviceArray<uint4>& slabs) const;
  Measure measure() const;
  FewCore few_core() const;

  Kokkos::Cuda space_;
  const BitPairs& pairs_;
  CoreKind kind_;
  int steps_;
  DeviceArray<uint4> queries_;
  DeviceArray<uint4> input_;
};

}  // namespace everypair::detail::tensor
