// The small kernels around an engine's: merging saved state, and turning state and hits into a result's columns.
#pragma once
#include "everypair/kernels/bits/pairs.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail {

template <class Count>
struct ListCounts {
  const Count* counts;
  std::int64_t* column;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { column[n] = static_cast<std::int64_t>(counts[n]); }
};

struct AbsorbNeighbours {
  NeighbourLists lists;
  const RowNumber* rows;
  const NeighbourKey* keys;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    // Best first, so that few keys enter only to leave again.
    for (std::int64_t place = lists.k - 1; place >= 0; --place) {
      const NeighbourKey key = keys[n * lists.k + place];
      if (key < lists.worst(rows[n])) lists.offer_alone(rows[n], key);
    }
  }
};

// Leaves each row's heap in descending order.
struct SortNeighbours {
  NeighbourLists lists;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    NeighbourKey* heap = lists.keys + row * lists.k;
    std::int64_t descending = 1;
    while (descending < lists.k && heap[descending] <= heap[descending - 1]) ++descending;
    if (descending == lists.k) return;
    for (std::int64_t size = lists.k - 1; size > 0; --size) {
      const NeighbourKey last = heap[size];
      heap[size] = heap[0];
      replace_worst(ListKeys<false>{heap}, size, last);
    }
    for (std::int64_t low = 0, high = lists.k - 1; low < high; ++low, --high) {
      const NeighbourKey key = heap[low];
      heap[low] = heap[high];
      heap[high] = key;
    }
  }
};

// From lists in descending order to `width` places a row, best first. One of `distance` and `similarity` is null.
struct ListNeighbours {
  NeighbourLists lists;
  ScoreScale scale;
  std::int64_t width;
  std::int32_t worst_distance;
  std::int64_t* j;
  std::int32_t* distance;
  double* similarity;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t row = n / width;
    const std::int64_t place = n % width;
    const NeighbourKey key = place < lists.k ? lists.keys[(row + 1) * lists.k - 1 - place] : kNoNeighbour;
    const bool found = key != kNoNeighbour;
    j[n] = found ? std::int64_t{scale.row_of(key)} : -1;
    if (distance != nullptr) distance[n] = found ? static_cast<std::int32_t>(scale.score_of(key)) : worst_distance;
    if (similarity != nullptr) similarity[n] = found ? scale.similarity(scale.score_of(key)) : 0;
  }
};

template <class Count>
struct AddAtPlaces {
  Count* counts;
  const RowNumber* places;
  const Count* more;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { counts[places[n]] += more[n]; }
};

struct PlantForest {
  Forest forest;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const { forest.parents[row] = static_cast<RowNumber>(row); }
};

struct AbsorbForest {
  Forest forest;
  const RowNumber* rows;
  const RowNumber* parents;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { forest.unite(rows[n], parents[n]); }
};

struct ListRoots {
  Forest forest;
  std::int64_t* roots;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const { roots[row] = forest.root(static_cast<RowNumber>(row)); }
};

// One of `distance` and `similarity` is null.
struct ListHits {
  const Hit* hits;
  std::int64_t* i;
  std::int64_t* j;
  std::int32_t* distance;
  double* similarity;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const Hit hit = hits[n];
    i[n] = hit.i;
    j[n] = hit.j;
    if (distance != nullptr) distance[n] = static_cast<std::int32_t>(hit.overlap.distance);
    if (similarity != nullptr) similarity[n] = tanimoto(hit.overlap);
  }
};

struct GatherWords {
  WordRows from;
  const RowNumber* rows;
  std::uint64_t* to;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const { to[n] = from[rows[n / from.words]][n % from.words]; }
};

struct WeighRows {
  WordRows bits;
  std::int32_t* weights;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    weights[row] = static_cast<std::int32_t>(ones_in_both(bits[row], bits[row], bits.words));
  }
};

// Fills those columns of a dense patch that are not null. A team takes kColumns pairs of one row.
struct ListPatch {
  static constexpr std::int64_t kColumns = 4096;
  using Policy = Kokkos::TeamPolicy<Kokkos::DefaultExecutionSpace>;

  Patch patch;
  std::int64_t* i;
  std::int64_t* j;
  const std::int32_t* distances;
  const std::int32_t* row_weights;
  const std::int32_t* column_weights;
  double* similarities;

  EVERYPAIR_FUNCTION std::int64_t teams_across() const {
    return (patch.end_column - patch.first_column_of(patch.first_row) + kColumns - 1) / kColumns;
  }

  KOKKOS_FUNCTION void operator()(const Policy::member_type& team) const {
    const std::int64_t row = patch.first_row + team.league_rank() / teams_across();
    const std::int64_t left = patch.first_column_of(row) + team.league_rank() % teams_across() * kColumns;
    const std::int64_t end = left + kColumns < patch.end_column ? left + kColumns : patch.end_column;
    const std::int64_t start = patch.pairs_before(row) - patch.first_column_of(row);
    const std::int64_t first = left + team.team_rank();
    const std::int64_t step = team.team_size();
    if (i != nullptr) {
      for (std::int64_t column = first; column < end; column += step) {
        i[start + column] = row;
        j[start + column] = column;
      }
    }
    if (similarities == nullptr) return;
    const std::int32_t weight = row_weights[row];
    for (std::int64_t column = first; column < end; column += step) {
      const std::int32_t distance = distances[start + column];
      const std::int32_t common = (weight + column_weights[column] - distance) / 2;
      const std::int32_t either = common + distance;
      similarities[start + column] = static_cast<double>(common) / (either > 1 ? either : 1);
    }
  }
};

}  // namespace everypair::detail
