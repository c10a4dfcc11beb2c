// The tree's traversal on a CPU, by packets of queries. Every sum is the exact one, in double. Bound by the vector
// operations of the leaves where a query has hundreds of partners, and else by mispredicted branches.
#include <cmath>
#include <memory>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"
#include "everypair/kernels/points/cpu/packet_neighbours.hpp"
#include "everypair/kernels/points/cpu/packet_visitors.hpp"

namespace everypair::detail::points {
namespace {

// The least sum that no query has a use for.
double bound_of(const TreePass& pass) {
  if (pass.bin_table != nullptr) return pass.bin_table->end_of(pass.bin_table->bins());
  Score most = pass.pairs.max_score;
  if (pass.reducer.kind == AnyReducer::Kind::best) most = std::min(most, pass.reducer.best.rule.bound.score);
  return least_sum_reaching(pass.pairs.distance(), std::nextafter(number_of_score(most), HUGE_VAL));
}

template <class Visitor>
void traverse_packets(const Device& device, const TreePass& pass) {
  const double bound = bound_of(pass);
  // A patch's rows lie all over the curve, so its runs are longer.
  const Patch& patch = pass.reducer.hits.rule.patch;
  const std::int64_t run = 128 * (pass.by_patch ? (pass.end - pass.first) / (patch.end_row - patch.first_row) : 1);
  const std::int64_t runs = ceil_div(pass.end - pass.first, run);
  on_threads(device, "points::traverse", runs, [&](const auto& next) {
    Packet packet(pass);
    const auto visitor = std::make_unique<Visitor>(pass, packet, bound);
    for (std::int64_t n = next(); n < runs; n = next()) {
      std::int64_t place = pass.place_of_query(pass.first + n * run);
      const std::int64_t end =
          std::min(place + std::min(run, pass.end - pass.first - n * run), pass.pairs.queries.rows);
      while (place < end) {
        place = packet.take(place, end);
        if (packet.count() > 0) visitor->run();
      }
    }
    Kokkos::atomic_add(pass.evaluated, packet.evaluated() + visitor->finish());
  });
}

}  // namespace

void traverse_on_cpu(const Device& device, const TreePass& pass) {
  switch (pass.reducer.kind) {
    case AnyReducer::Kind::lists: return traverse_packets<PacketNeighbours>(device, pass);
    case AnyReducer::Kind::counts: return traverse_packets<PacketCounts>(device, pass);
    case AnyReducer::Kind::hits: return traverse_packets<PacketHits>(device, pass);
    case AnyReducer::Kind::bins:
      return (pass.bin_table != nullptr ? traverse_packets<PacketBins> : traverse_packets<PacketPairs>)(device, pass);
    default: return traverse_packets<PacketPairs>(device, pass);
  }
}

}  // namespace everypair::detail::points
