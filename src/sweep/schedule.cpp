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

std::vector<std::vector<Tiles>> deal_homes(const Job& job, const TileSet& pending, int ranks, std::int64_t block) {
  std::vector<Tiles> blocks;
  for (Tiles run : pending.runs()) {
    while (block > 1 && run.count() > 0) {
      run.first = blocks.emplace_back(Tiles{run.first, std::min((run.first / block + 1) * block, run.end)}).end;
    }
  }
  const double share = work_of(job, pending) / ranks;
  if (2 * std::ssize(blocks) <= ranks) return deal(job, pending, std::vector(ranks, share), 2);
  std::vector<std::vector<Tiles>> hands(ranks);
  double before = 0;
  for (const Tiles tiles : blocks) {
    const double middle = before + work_of(job, tiles) / 2;
    hands[std::min(static_cast<int>(middle / share), ranks - 1)].push_back(tiles);
    before += work_of(job, tiles);
  }
  return hands;
}

void steal(const Job& job, std::vector<std::vector<Tiles>>& hands, const std::vector<double>& rates, double seconds,
           double patience) {
  std::vector<double> lasts(hands.size());
  for (std::size_t rank = 0; rank < hands.size(); ++rank) {
    for (const Tiles run : hands[rank]) lasts[rank] += work_of(job, run) / rates[rank];
  }
  const double evenly = std::inner_product(lasts.begin(), lasts.end(), rates.begin(), 0.0) /
                        std::accumulate(rates.begin(), rates.end(), 0.0);
  for (std::size_t thief = 0; thief < hands.size(); ++thief) {
    if (lasts[thief] >= seconds) continue;
    const std::size_t victim = std::ranges::max_element(lasts) - lasts.begin();
    if (lasts[victim] - std::max(evenly, lasts[thief]) <= patience) continue;
    const double even = (lasts[victim] - lasts[thief]) / (1 / rates[victim] + 1 / rates[thief]);
    Tiles& run = hands[victim].back();
    const bool keeps_some = hands[victim].size() == 1 || work_of(job, run) > even;
    const Tiles taken{keeps_some ? take_work(job, run, work_of(job, run) - even).end : run.first, run.end};
    if (taken.count() == 0) continue;
    run.end = taken.first;
    if (run.count() == 0) hands[victim].pop_back();
    hands[thief].push_back(taken);
    lasts[victim] -= work_of(job, taken) / rates[victim];
    lasts[thief] += work_of(job, taken) / rates[thief];
  }
}

}  // namespace everypair::detail
