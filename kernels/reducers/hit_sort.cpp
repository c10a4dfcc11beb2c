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

// A run is consecutive hits of one row, in order. Runs are counted, and moved to their rows' places in `to`; a row that
// has several then merges them.
struct HitRuns {
  struct Move {};
  struct Merge {};
  static constexpr std::int64_t kPiece = 1024;

  Hit* hits;
  Hit* to;
  std::int64_t count;
  RowNumber first_row;
  std::uint32_t* places;  // of each row: how many hits it has, then where they start, and after the move where they end
  std::uint32_t* is_split;  // of each row

  KOKKOS_FUNCTION static std::int64_t end_of_run(const Hit* list, std::int64_t n, std::int64_t end) {
    for (++n; n < end && list[n].i == list[n - 1].i && list[n].j >= list[n - 1].j;) ++n;
    return n < end ? n : end;
  }

  // Those that start in the piece.
  template <class Action>
  KOKKOS_FUNCTION void each_run(std::int64_t piece, const Action& action) const {
    const std::int64_t end = (piece + 1) * kPiece < count ? (piece + 1) * kPiece : count;
    for (std::int64_t first = piece == 0 ? 0 : end_of_run(hits, piece * kPiece - 1, end); first < end;) {
      const auto length = static_cast<std::uint32_t>(end_of_run(hits, first, count) - first);
      action(hits[first].i - first_row, hits + first, length);
      first += length;
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t piece, std::int64_t& splits) const {
    each_run(piece, [&](RowNumber row, const Hit* /*run*/, std::uint32_t length) {
      if (Kokkos::atomic_fetch_add(places + row, length) == 0) return;
      fresh_store(is_split + row, 1U);
      ++splits;
    });
  }

  KOKKOS_FUNCTION void operator()(Move, std::int64_t piece) const {
    each_run(piece, [&](RowNumber row, const Hit* run, std::uint32_t length) {
      Hit* const place = to + Kokkos::atomic_fetch_add(places + row, length);
      for (std::uint32_t n = 0; n < length; ++n) place[n] = run[n];
    });
  }

  KOKKOS_FUNCTION void operator()(Merge, std::int64_t row) const {
    const std::int64_t first = row == 0 ? 0 : places[row - 1];
    while (is_split[row] != 0 && end_of_run(to, first, places[row]) < places[row]) {
      merge_pairs_of_runs(to, hits, first, places[row]);
      merge_pairs_of_runs(hits, to, first, places[row]);
    }
  }

  KOKKOS_FUNCTION static void merge_pairs_of_runs(const Hit* from, Hit* into, std::int64_t next, std::int64_t end) {
    while (next < end) {
      const std::int64_t middle = end_of_run(from, next, end);
      const std::int64_t last = end_of_run(from, middle, end);
      std::int64_t a = next;
      std::int64_t b = middle;
      for (; a < middle && b < last; ++next) {
        const int takes_b = from[b].j < from[a].j ? 1 : 0;
        into[next] = from[takes_b != 0 ? b : a];
        a += 1 - takes_b;
        b += takes_b;
      }
      for (a = a < middle ? a : b; next < last;) into[next++] = from[a++];
    }
  }
};

}  // namespace

const Hit* sort_runs_by_place(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
  constexpr std::int64_t kLeastRun = 32;  // on average, below which merging takes longer than the digits do
  const std::int64_t rows = patch.end_row - patch.first_row;
  if (count < rows) return sort_by_place(device, patch, hits, spare, count);
  const auto of_rows = device.zeros<std::uint32_t>("search::hit_runs", 2 * rows);
  const HitRuns runs{
      hits, spare, count, static_cast<RowNumber>(patch.first_row), of_rows.data(), of_rows.data() + rows};
  const std::int64_t pieces = ceil_div(count, HitRuns::kPiece);
  const std::int64_t splits = device.add_up("search::count_runs", pieces, runs);
  if (splits > count / kLeastRun) return sort_by_place(device, patch, hits, spare, count);
  device.scan("search::place_runs", rows, PlaceHitPieces{runs.places});
  device.for_each<HitRuns::Move>("search::move_runs", pieces, runs);
  if (splits > 0) device.for_each<HitRuns::Merge>("search::merge_runs", rows, runs);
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
