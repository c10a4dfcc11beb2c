// Every tile runs exactly once, whatever the ranks, their speeds and the stops.
#include "everypair/mpi/communicator.hpp"
#include "everypair/sweep/sweep.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"
#include "sweep/toy_job.hpp"

using namespace everypair;
using namespace everypair::detail;

namespace {

struct MemoryStore final : StateStore {
  std::string name() const override { return "in memory"; }
  std::optional<State> load() override { return state; }
  void save(const State& saved) override { state = saved; }
  std::optional<State> state;
};

void require_each_once(ToyJob& job, Ranks& ranks) {
  share_fold(job.fold(), ranks);
  REQUIRE(job.visits == std::vector<std::int64_t>(job.visits.size(), 1));
}

}  // namespace

TEST_CASE("every tile runs once on ranks of unequal speed", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  ToyJob job(GENERATE(0, 1, 2, 7, 500));
  job.growing_cost = GENERATE(false, true);
  job.pause = std::chrono::microseconds(20 + 100 * ranks->rank());
  sweep(job, job.plan(), *ranks, {.tiles = {0, job.plan().tiles}, .round_seconds = 0.003});
  require_each_once(job, *ranks);
}

TEST_CASE("a sweep that one rank keeps stopping ends as an unbroken one", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  MemoryStore store;
  int rounds = 0;
  SweepOptions options{.tiles = {0, 600}, .store = &store, .round_seconds = 0.001};
  options.between_rounds = [&](const Progress&) {
    return ranks->rank() == ranks->size() - 1 ? static_cast<Next>(++rounds % 3) : Next::go_on;
  };
  const int later_sweeps = GENERATE(0, 2);
  for (int stops = 0;; ++stops) {
    ToyJob job(600);
    job.later_sweeps = later_sweeps;
    job.pause = std::chrono::microseconds(100);
    try {
      sweep(job, job.plan(), *ranks, options);
    } catch (const Error& error) {
      REQUIRE(error.cause() == Error::Cause::stopped);
      continue;
    }
    REQUIRE(stops > 1);
    REQUIRE(job.earlier_visits == (later_sweeps > 0 ? 600 + 599 : 0));
    require_each_once(job, *ranks);
    break;
  }
}

TEST_CASE("a part ends with the first sweep", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  ToyJob job(10);
  job.later_sweeps = 1;
  sweep(job, job.plan(), *ranks, {.tiles = {0, 10}, .is_part = true});
  REQUIRE(job.visits.size() == 10);
  require_each_once(job, *ranks);
}

TEST_CASE("a checkpoint with tiles outside the share is refused by name", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  MemoryStore store;
  const auto run = [&](Tiles share, Next next) {
    ToyJob job(600);
    job.pause = std::chrono::microseconds(100);
    SweepOptions options{.tiles = share, .store = &store, .round_seconds = 1e-9};
    options.between_rounds = [next](const Progress&) { return next; };
    sweep(job, job.plan(), *ranks, options);
  };
  REQUIRE_THROWS_WITH(run({100, 200}, Next::save_and_stop), Catch::Matchers::StartsWith("stopped"));
  const std::string refusal =
      "the checkpoint in memory is of a version that shares out the work differently; finish the parts with that one";
  REQUIRE_THROWS_WITH(run({101, 200}, Next::go_on), refusal);
  REQUIRE_THROWS_WITH(run({0, 100}, Next::go_on), refusal);
  REQUIRE_NOTHROW(run({90, 210}, Next::go_on));
}

TEST_CASE("an error in one tile, or a limit passed by all together, reaches every rank", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  ToyJob job(100);
  SECTION("a tile") {
    job.bad_tile = 99;
    REQUIRE_THROWS_WITH(sweep(job, job.plan(), *ranks, {.tiles = {0, 100}}), "a bad tile");
  }
  SECTION("a limit") {
    job.most_tiles = 99;
    REQUIRE_THROWS_WITH(sweep(job, job.plan(), *ranks, {.tiles = {0, 100}}), "too many");
  }
}

TEST_CASE("states travel whole in pieces smaller than their arrays", "[mpi]") {
  const auto ranks = make_ranks(test_communicator(), 7);
  const State state{{"none", Array(Type::f32, 0)},
                    {"numbers", Array(std::vector<double>{1.5, -0.0, 3e300})},
                    {"words/long", Array::text("more than seven bytes")}};
  REQUIRE(checksum(ranks->from_root([&] { return State(state); })) == checksum(state));

  ToyJob job(101);
  sweep(job, job.plan(), *ranks, {.tiles = {0, 101}});
  require_each_once(job, *ranks);
}

TEST_CASE("every tile runs once where ranks go on past the deadline for one that stalls", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  if (ranks->size() != 3) return;
  ToyJob job(900);
  job.pause = std::chrono::milliseconds(ranks->rank() == 1 ? 30 : 1);
  job.bad_tile = GENERATE(-1, 420);
  const auto run = [&] { sweep(job, job.plan(), *ranks, {.tiles = {0, 900}, .round_seconds = 0.05}); };
  if (job.bad_tile >= 0) {
    REQUIRE_THROWS_WITH(run(), "a bad tile");
    return;
  }
  run();
  require_each_once(job, *ranks);
}
