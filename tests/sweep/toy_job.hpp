// A job that counts how often each tile ran, with tiles that may differ in cost.
#pragma once
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "everypair/core/error.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

struct ToyJob final : Job, Fold {
  explicit ToyJob(std::int64_t tiles) : visits(tiles) {}

  Needs needs() const override { return {}; }
  void load() override {}
  Plan plan() override { return {.tiles = std::ssize(visits)}; }
  double work_before(std::int64_t tile) const override {
    const auto count = static_cast<double>(tile);
    return growing_cost ? count * (count + 1) / 2 : count;
  }
  State identity() override { return {}; }
  Fold& fold() override { return *this; }
  std::int64_t tally() const override { return tiles_run; }
  void review(std::int64_t total) const override {
    if (total > most_tiles) throw Error("too many");
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    if (batch.first <= bad_tile && bad_tile < batch.end) throw Error("a bad tile");
    std::this_thread::sleep_for(batch.count() * pause);
    for (std::int64_t tile = batch.first; tile < batch.end; ++tile) ++visits[tile];
    tiles_run += batch.count();
  }

  // Each later sweep has a tile fewer, and the total of all visits is carried along.
  State conclude() override {
    if (later_sweeps == 0) return {};
    const std::int64_t total = std::accumulate(visits.begin(), visits.end(), earlier_visits);
    return {{"next", Array(std::vector{later_sweeps - 1, std::ssize(visits) - 1, total})}};
  }
  Plan plan_next(const State& carried) override {
    const auto next = entry(carried, "next", 3).as<std::int64_t>();
    later_sweeps = next[0];
    visits.assign(next[1], 0);
    earlier_visits = next[2];
    return plan();
  }

  State recipe() const override { return {}; }
  State save() override { return {{"visits", Array(visits)}}; }
  void absorb(const State& saved) override {
    const auto more = entry(saved, "visits", std::ssize(visits)).as<std::int64_t>();
    for (std::size_t tile = 0; tile < visits.size(); ++tile) visits[tile] += more[tile];
  }
  void clear() override { visits.assign(visits.size(), 0); }
  Result result() override { return {}; }

  std::vector<std::int64_t> visits;
  std::chrono::microseconds pause{0};
  bool growing_cost = false;
  std::int64_t bad_tile = -1;
  std::int64_t most_tiles = INT64_MAX;
  std::int64_t tiles_run = 0;
  std::int64_t later_sweeps = 0;
  std::int64_t earlier_visits = 0;
};

}  // namespace everypair::detail
