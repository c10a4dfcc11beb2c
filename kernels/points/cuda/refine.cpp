// The exact values of the filter's survivors, 32 to a warp. Bound by fetching their rows.
#include "everypair/kernels/points/cuda/exact.hpp"

namespace everypair::detail::points {
namespace {

struct RefineRun {
  RefinePass pass;
  std::uint32_t runs;  // of a segment

  EVERYPAIR_DEVICE void operator()(std::uint32_t n) const {
    __shared__ WarpPairs memory[tensor::kTeamWarps];
    const std::int64_t segment = n / runs;
    const std::int64_t slot = std::int64_t{n % runs} * kLanes + lane();
    Survivor survivor{};
    if (slot < pass.survivors.count(segment))
      survivor = pass.survivors.entries[segment * pass.survivors.capacity + slot];
    const bool has_use = survivor.use != Survivor::kNone;
    const unsigned useful = __ballot_sync(kAllLanes, has_use);
    if (useful == 0 || __any_sync(kAllLanes, pass.reducer.overflowed())) return;

    // The useful pairs come first.
    const int count = __popc(useful);
    const int place = has_use ? tensor::lanes_before(useful) : count + tensor::lanes_before(~useful);
    WarpPairs& own = memory[warp()];
    const RowNumber i = own.i[place] = has_use ? pass.pairs.queries.row_at(survivor.row) : 0;
    const RowNumber j = own.j[place] = has_use ? pass.pairs.input.row_at(survivor.column) : 0;
    const double sum = __shfl_sync(kAllLanes, own.add_up<false>(pass.pairs, count), place);
    if (has_use) pass.offer(i, j, survivor.use, sum);
  }
};

}  // namespace

void refine_on_cuda(const Device& device, const RefinePass& pass) {
  const auto runs = static_cast<std::uint32_t>(ceil_div(pass.survivors.longest, kLanes));
  tensor::launch_warps("everypair::points::refine", device, pass.survivors.segments * runs, RefineRun{pass, runs});
}

}  // namespace everypair::detail::points
