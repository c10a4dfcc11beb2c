// Every kernel against a plain loop, and the same bytes however the work is cut up.
#include <algorithm>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/download.hpp"
#include "support/catch.hpp"
#include "trial.hpp"

using namespace everypair;
using namespace everypair::detail;
using namespace everypair::test;

namespace {

constexpr Reduce kReductions[] = {Reduce::sum, Reduce::min, Reduce::max, Reduce::logsumexp};
constexpr unsigned kAllButOnly = 0x1f;

std::unique_ptr<Job> loaded_job(const SumProblem& problem) {
  auto job = make_sum_job({}, std::make_shared<SumProblem>(problem));
  job->load();
  return job;
}

}  // namespace

TEST_CASE("sums match a plain loop at sizes around the edges of strips and tiles") {
  const auto family = GENERATE(Family::tuned, Family::portable);
  const bool single = GENERATE(false, true);
  std::mt19937_64 random(1);
  for (const std::int64_t rows : {1, 2, 3, 5, 31, 32, 33, 65, 127, 129, 255, 256, 257, 385, 511, 513, 1023, 1025}) {
    SumProblem problem = make_trial(family, single, rows, {}, Reduce::sum, random);
    problem.options.mirror = static_cast<Mirror>(rows % 3);
    CAPTURE(family, single, rows);
    check_against_loop(problem, solve(problem));
  }
}

TEST_CASE("every mix of options matches a plain loop") {
  const auto family = GENERATE(Family::tuned, Family::portable);
  const bool single = GENERATE(false, true);
  std::mt19937_64 random(2 + single);
  for (unsigned ways = 0; ways < 128; ways += ways < 8 ? 1 : 3) {
    const std::int64_t rows = 1 + static_cast<std::int64_t>(random() % (random() % 3 == 0 ? 900 : 300));
    const auto queries = random() % 3 == 0 ? std::optional<std::int64_t>(1 + random() % 400) : std::nullopt;
    const Reduce reduce = random() % 2 == 0 ? Reduce::sum : kReductions[1 + random() % 3];
    SumProblem problem = make_trial(family, single, rows, queries, reduce, random);
    if (!queries) problem.options.mirror = static_cast<Mirror>(random() % 3);
    add_omissions(problem, ways, random);
    CAPTURE(family, single, ways, rows, queries.value_or(0), reduce, problem.options.mirror);
    check_against_loop(problem, solve(problem));
  }
}

TEST_CASE("large tiles and many batches match a plain loop") {
  constexpr bool kCpu = std::is_same_v<MemorySpace, Kokkos::HostSpace>;
  const bool single = GENERATE(false, true);
  const std::int64_t rows = kCpu ? GENERATE(8'200, 20'500) : GENERATE(41'000, 140'001);
  std::mt19937_64 random(4);
  SumProblem problem = make_trial(Family::tuned, single, rows, {}, Reduce::sum, random);
  problem.options.mirror = Mirror::minus;
  add_omissions(problem, single ? 0x13 : 0x0b, random);
  check_against_loop(problem, solve(problem));

  const SumProblem peaks =
      make_trial(Family::tuned, single, rows / 2, {}, single ? Reduce::logsumexp : Reduce::min, random);
  check_against_loop(peaks, solve(peaks));
}

TEST_CASE("all ranks get the bytes of one", "[mpi]") {
  const auto reduce = kReductions[GENERATE(0, 1, 2, 3)];
  const std::int64_t rows = GENERATE(2, 1500);
  std::mt19937_64 random(5);
  SumProblem problem = make_trial(Family::tuned, false, rows, {}, reduce, random);
  problem.options.mirror = Mirror::minus;
  add_omissions(problem, kAllButOnly, random);
  CHECK(same_bytes(solve(problem), solve(problem, true)));
}

TEST_CASE("tiles in any order, through saved folds, give the same bytes") {
  const auto reduce = kReductions[GENERATE(0, 1, 2, 3)];
  const unsigned ways = GENERATE(0x1fU, 0x41U);
  std::mt19937_64 random(6);
  SumProblem problem = make_trial(Family::tuned, reduce == Reduce::max, 1700, {}, reduce, random);
  add_omissions(problem, ways, random);

  const auto job = loaded_job(problem);
  std::vector<Tiles> batches;
  for (std::int64_t first = 0, tiles = job->plan().tiles; first < tiles; first = batches.back().end) {
    batches.push_back({first, std::min(first + 1 + static_cast<std::int64_t>(random() % 3), tiles)});
  }
  REQUIRE(batches.size() > 1);
  std::shuffle(batches.begin(), batches.end(), random);
  const auto merged = restore_sum_fold({}, job->fold().recipe());
  for (const Tiles batch : batches) {
    job->run(batch, nullptr);
    if (random() % 2 == 0 && batch != batches.back()) continue;
    merged->absorb(job->fold().save());
    job->fold().clear();
  }
  merged->finish();
  CHECK(same_bytes(download({}, merged->result()), solve(problem, true)));
}

TEST_CASE("a fold saves only the rows that it touched, and refuses what is damaged") {
  std::mt19937_64 random(7);
  const auto reduce = GENERATE(Reduce::sum, Reduce::max, Reduce::logsumexp);
  const auto job = loaded_job(make_trial(Family::tuned, false, 2000, {}, reduce, random));
  CHECK(job->fold().save().at("cells").size() == 0);
  job->plan();
  job->run({3, 4}, nullptr);
  State saved = job->fold().save();
  REQUIRE(saved.at("bands").size() == 2);

  const auto fold = restore_sum_fold({}, job->fold().recipe());
  CHECK_NOTHROW(fold->absorb(saved));
  SECTION("rows out of range") { saved.at("bands").as<std::int64_t>()[1] = 8; }
  SECTION("rows repeated") { saved.at("bands").as<std::int64_t>()[1] = 0; }
  SECTION("too short") { saved["cells"] = saved.at("cells").slice(0, 100); }
  SECTION("an impossible accumulator") { saved.at("cells").as<std::uint64_t>()[0] = ~std::uint64_t{0}; }
  CHECK_THROWS_AS(fold->absorb(saved), Error);

  State recipe = job->fold().recipe();
  recipe["outputs"] = Array::scalar(4);
  CHECK_THROWS_AS(restore_sum_fold({}, recipe), Error);
}
