// A stable radix sort, lowest digit first: each thread counts the digits of one piece, a scan places the pieces, and
// each thread moves its own. Bound by memory. Kernels mostly find a row's hits in order, so a sort by row alone is
// tried first.
#include "everypair/kernels/reducers/hit_sort.hpp"

#include <algorithm>
#include <utility>

namespace everypair::detail {
namespace {

constexpr int kHitDigitBits = 9;
constexpr std::int64_t kHitDigits = 1 << kHitDigitBits;
constexpr std::int64_t kLeastHitPiece = 1024;

struct HitPass {
  struct Count {};
  struct Move {};

  const Hit* from;
  Hit* to;
  std::int64_t count;
  std::int64_t pieces;
  std::uint32_t* places;  // digits x pieces
  bool by_row;
  RowNumber least;
  int shift;

  KOKKOS_FUNCTION std::int64_t start(std::int64_t piece) const { return count * piece / pieces; }
  KOKKOS_FUNCTION int digit(const Hit& hit) const { return (((by_row ? hit.i : hit.j) - least) >> shift) % kHitDigits; }

  KOKKOS_FUNCTION void operator()(Count, std::int64_t piece) const {
    std::uint32_t counts[kHitDigits] = {};
    for (std::int64_t n = start(piece), end = start(piece + 1); n < end; ++n) ++counts[digit(from[n])];
    for (int value = 0; value < kHitDigits; ++value) places[value * pieces + piece] = counts[value];
  }

  KOKKOS_FUNCTION void operator()(Move, std::int64_t piece) const {
    std::uint32_t next[kHitDigits];
    for (int value = 0; value < kHitDigits; ++value) next[value] = places[value * pieces + piece];
    for (std::int64_t n = start(piece), end = start(piece + 1); n < end; ++n) to[next[digit(from[n])]++] = from[n];
  }
};

struct PlaceHitPieces {
  std::uint32_t* places;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::uint32_t& before, bool final) const {
    const std::uint32_t count = places[n];
    if (final) places[n] = before;
    before += count;
  }
};

struct CountMisplacedHits {
  const Hit* hits;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& misplaced) const {
    misplaced += hits[n].i == hits[n - 1].i && hits[n].j < hits[n - 1].j ? 1 : 0;
  }
};

// Where each row's hits start and end, if they are one run in order.
struct HitRuns {
  const Hit* hits;
  std::int64_t count;
  RowNumber first_row;
  std::uint32_t* starts;  // 0 for a row with none, as its end is
  std::uint32_t* ends;
};

struct FindHitRuns : HitRuns {
  static constexpr std::int64_t kPiece = 1024;

  KOKKOS_FUNCTION void operator()(std::int64_t piece, std::int64_t& faults) const {
    const std::int64_t end = (piece + 1) * kPiece < count ? (piece + 1) * kPiece : count;
    std::int64_t own = 0;
    for (std::int64_t n = piece * kPiece; n < end; ++n) {
      if (n + 1 < count && hits[n + 1].i == hits[n].i) {
        own += hits[n + 1].j < hits[n].j ? 1 : 0;
        continue;
      }
      const auto next = static_cast<std::uint32_t>(n + 1);
      own += Kokkos::atomic_exchange(ends + (hits[n].i - first_row), next) != 0 ? 1 : 0;
      if (n + 1 < count) fresh_store(starts + (hits[n + 1].i - first_row), next);
    }
    faults += own;
  }
};

struct MoveHitRuns : HitRuns {
  Hit* to;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::uint32_t& before, bool final) const {
    for (std::uint32_t n = starts[row]; final && n < ends[row]; ++n) to[before + n - starts[row]] = hits[n];
    before += ends[row] - starts[row];
  }
};

}  // namespace

const Hit* sort_runs_by_place(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
  const std::int64_t rows = patch.end_row - patch.first_row;
  if (count < rows) return sort_by_place(device, patch, hits, spare, count);
  const auto bounds = device.zeros<std::uint32_t>("search::hit_runs", 2 * rows);
  const HitRuns runs{hits, count, static_cast<RowNumber>(patch.first_row), bounds.data(), bounds.data() + rows};
  if (device.add_up("search::find_runs", ceil_div(count, FindHitRuns::kPiece), FindHitRuns{runs}) > 0) {
    return sort_by_place(device, patch, hits, spare, count);
  }
  device.scan("search::move_runs", rows, MoveHitRuns{runs, spare});
  device.fence();
  return spare;
}

const Hit* sort_by_place(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
  if (count < 2) return hits;
  const std::int64_t pieces = std::clamp<std::int64_t>(count / kLeastHitPiece, 1, device.concurrency());
  const auto places = device.zeros<std::uint32_t>("search::hit_places", kHitDigits * pieces);
  const auto sort_by = [&](bool by_row, std::int64_t least, std::int64_t end) {
    for (int shift = 0; (end - least - 1) >> shift != 0; shift += kHitDigitBits) {
      const HitPass pass{hits, spare, count, pieces, places.data(), by_row, static_cast<RowNumber>(least), shift};
      device.for_each<HitPass::Count>("search::count_digits", pieces, pass);
      device.scan("search::place_pieces", kHitDigits * pieces, PlaceHitPieces{places.data()});
      device.for_each<HitPass::Move>("search::move_hits", pieces, pass);
      std::swap(hits, spare);
    }
  };
  sort_by(true, patch.first_row, patch.end_row);
  if (device.add_up("search::check_order", count - 1, CountMisplacedHits{hits + 1}) > 0) {
    sort_by(false, patch.first_column, patch.end_column);
    sort_by(true, patch.first_row, patch.end_row);
  }
  device.fence();
  return hits;
}

}  // namespace everypair::detail
