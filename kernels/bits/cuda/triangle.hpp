// Meets each pair once in the search for neighbours. Testing a product against its column's limit too would cost as
// much as a second product. So the rows are put in order of their bounds, the loosest first: above the diagonal, a pair
// that passes its column's limit then passes its row's.
#pragma once
#include "everypair/kernels/bits/cuda/survey.hpp"

namespace everypair::detail::tensor {

// A row's number, and above it 0 if the row is left out, or else 1 + the grade of its limit.
using Ticket = std::uint64_t;
inline constexpr int kTicketRowBits = 32;

struct IssueTickets {
  BitPairs pairs;
  Grades grades;
  const Quest* quests;
  Ticket* tickets;

  __device__ void operator()(std::int64_t row) const {
    const Quest quest = quests[row];
    const Score limit = min(pairs.scale.score_of(quest.bound), pairs.max_score);
    tickets[row] = Ticket{quest.offered >= Quest::kLeftOut ? 0 : grades.grade(limit) + 1} << kTicketRowBits | row;
  }
};

// As a Choice.
struct TicketedRows {
  const Ticket* tickets;
  std::int64_t count;

  EVERYPAIR_DEVICE std::int64_t operator()(std::int64_t place) const {
    return place < count ? static_cast<RowNumber>(tickets[place]) : INT64_MAX;
  }
};

struct FillBothPools {
  BitPairs pairs;
  Pools pools;
  Grades grades;
  const Ticket* tickets;

  EVERYPAIR_DEVICE Limit limit(RowNumber place, RowNumber /*column*/) const {
    const auto standing = static_cast<std::uint32_t>(tickets[place] >> kTicketRowBits);
    return standing == 0 ? kNothingPasses : static_cast<Limit>(min(grades.score(standing - 1), pairs.max_score));
  }

  // Each step is taken for both rows, so that the two wait for memory together.
  EVERYPAIR_DEVICE bool take(Hit hit, bool live) const {
    const RowNumber rows[2] = {static_cast<RowNumber>(tickets[hit.i]), static_cast<RowNumber>(tickets[hit.j])};
    const NeighbourKey bounds[2] = {pools.quests[rows[0]].bound, pools.quests[rows[1]].bound};
    const Score score = pairs.scale.score(hit.overlap);
    live = live && score <= pairs.max_score && pairs.has_sites(rows[0], rows[1]);
    const NeighbourKey keys[2] = {pairs.scale.key(score, rows[1]), pairs.scale.key(score, rows[0])};
    const bool wanted[2] = {live && keys[0] < bounds[0], live && keys[1] < bounds[1]};
    std::uint32_t places[2] = {};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (wanted[side]) places[side] = atomicAdd(&pools.quests[rows[side]].offered, 1);
    }
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (wanted[side]) pools.put(rows[side], places[side], keys[side]);
    }
    return true;
  }
};

}  // namespace everypair::detail::tensor
