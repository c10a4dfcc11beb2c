// Cuts runs of tiles by their work.
#include "everypair/sweep/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace everypair::detail {
namespace {

// The first boundary in `tiles` with at least `work` before it, or their end.
std::int64_t boundary_at(const Job& job, Tiles tiles, double work) {
  while (tiles.first < tiles.end) {
    const std::int64_t middle = tiles.first + tiles.count() / 2;
    if (job.work_before(middle) < work) {
      tiles.first = middle + 1;
    } else {
      tiles.end = middle;
    }
  }
  return tiles.first;
}

}  // namespace

double work_of(const Job& job, Tiles tiles) { return job.work_before(tiles.end) - job.work_before(tiles.first); }

double work_of(const Job& job, const TileSet& tiles) {
  double work = 0;
  for (const Tiles run : tiles.runs()) work += work_of(job, run);
  return work;
}

Tiles take_work(const Job& job, Tiles tiles, double work) {
  return {tiles.first, boundary_at(job, {tiles.first + 1, tiles.end}, job.work_before(tiles.first) + work)};
}

Tiles share_of(const Job& job, Tiles whole, std::int64_t index, std::int64_t count) {
  const auto boundary = [&](std::int64_t k) {
    if (k == count) return whole.end;
    const double before = work_of(job, whole) * static_cast<double>(k) / static_cast<double>(count);
    return boundary_at(job, whole, job.work_before(whole.first) + before);
  };
  return {boundary(index), boundary(index + 1)};
}

std::vector<std::vector<Tiles>> deal(const Job& job, const TileSet& pending, const std::vector<double>& rates,
                                     double seconds) {
  const double to_finish = work_of(job, pending) / std::accumulate(rates.begin(), rates.end(), 0.0);
  std::vector<std::vector<Tiles>> hands(rates.size());
  std::vector<Tiles> runs(pending.runs().rbegin(), pending.runs().rend());
  double owed = 0;
  for (std::size_t rank = 0; rank < rates.size(); ++rank) {
    owed += rates[rank] * std::min(seconds, to_finish);
    const bool takes_the_rest = rank + 1 == rates.size() && to_finish <= seconds;
    // While there is plenty, no rank goes without because the one before it got part of a tile too much.
    while (!runs.empty() && (owed > 0 || takes_the_rest || hands[rank].empty())) {
      const Tiles taken = takes_the_rest ? runs.back() : take_work(job, runs.back(), owed);
      hands[rank].push_back(taken);
      owed -= work_of(job, taken);
      runs.back().first = taken.end;
      if (runs.back().count() == 0) runs.pop_back();
    }
  }
  return hands;
}

}  // namespace everypair::detail
