// Which tiles go to which part and rank.
#pragma once
#include <vector>

#include "everypair/sweep/job.hpp"

namespace everypair::detail {

double work_of(const Job& job, Tiles tiles);
double work_of(const Job& job, const TileSet& tiles);

// The shortest start of `tiles` that holds `work`, and at least one tile; all of them where they hold less.
Tiles take_work(const Job& job, Tiles tiles, double work);

// Share `index` of `count` shares of equal work, which together are `whole`.
Tiles share_of(const Job& job, Tiles whole, std::int64_t index, std::int64_t count);

// Deals from the front of `pending`, so that finished tiles stay in few runs: each rank gets what its rate (work a
// second) does in `seconds`, or proportionally less where that is more than there is.
std::vector<std::vector<Tiles>> deal(const Job& job, const TileSet& pending, const std::vector<double>& rates,
                                     double seconds);

// Deals all of `pending` about equally, and in whole blocks of so many tiles unless those would leave most ranks idle.
std::vector<std::vector<Tiles>> deal_homes(const Job& job, const TileSet& pending, int ranks, std::int64_t block);

// For ranks that keep their hands from round to round, and so stay among their own rows. Each that would run out within
// `seconds` takes the end of the hand that would last longest, so that both end together, unless sharing all the
// work evenly would end that one no more than `patience` seconds sooner.
void steal(const Job& job, std::vector<std::vector<Tiles>>& hands, const std::vector<double>& rates, double seconds,
           double patience);

}  // namespace everypair::detail
