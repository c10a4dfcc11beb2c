// Scores order fractions exactly, limits are the decimals typed, and folds take nothing that does not fit.
#include <random>

#include "driver.hpp"
#include "everypair/jobs/bits/comparison.hpp"
#include "everypair/jobs/context.hpp"
#include "support/catch.hpp"

namespace bit_tests {

using namespace everypair::detail;

TEST_CASE("Tanimoto scores tell the nearest fractions apart, and give them back") {
  std::mt19937_64 random(3);
  for (const std::uint32_t width : {3U, 166U, 2048U, 32767U, 32768U, 2097151U, 2097152U, 40000000U, (1U << 30) - 1}) {
    const ScoreScale scale(Metric::tanimoto, width);
    int wrong = 0;
    for (int n = 0; n < 2000; ++n) {
      // (u - 1)/u and u/(u + 1) are as near as two fractions get.
      const auto either =
          static_cast<std::uint32_t>(n % 2 == 0 ? width - 1 - random() % 2 : 1 + random() % (width - 1));
      const auto common = static_cast<std::uint32_t>(random() % (either + 1));
      wrong += scale.score({1, either}) < scale.score({1, either - 1}) ? 0 : 1;
      const Overlap overlap{either - common, common};
      const Score score = scale.score(overlap);
      wrong += scale.similarity(score) == static_cast<double>(common) / either ? 0 : 1;
      wrong += scale.within(overlap, score) && (score == 0 || !scale.within(overlap, score - 1)) ? 0 : 1;
      wrong += scale.score_of(scale.key(score, 3)) == score && score < scale.score_of(kNoNeighbour) ? 0 : 1;
    }
    INFO(width);
    CHECK(wrong == 0);
    CHECK(scale.similarity(scale.score({0, 0})) == 0);
  }
}

TEST_CASE("a minimum similarity is the decimal as typed") {
  const auto least = [](const char* decimal, int width) {
    const Fraction fraction = least_fraction(decimal, width);
    return std::to_string(fraction.numerator) + '/' + std::to_string(fraction.denominator);
  };
  for (const char* decimal : {"0.7", ".70", "+7e-1", "0.007E+2", "0.69999999999999999999999999"}) {
    CHECK(least(decimal, 10) == "7/10");
  }
  CHECK(least("0.70000000000000000000000001", 10) == "5/7");
  CHECK(least("0.33333333333333333333333333", 2048) == "1/3");
  CHECK(least("0.33333333333333333333333334", 2048) == "683/2048");
  CHECK(least("0.000", 10) == "0/1");
  CHECK(least("1e-400", 10) == "1/10");
  CHECK(least("1.", 10) == "1/1");
  CHECK(least("10e-1", 10) == "1/1");
  for (const char* bad :
       {"", ".", "-0.1", "1.0000000000000000000001", "70", "0.7.1", "0,7", "nan", "1e", "1e99999999999"}) {
    INFO(bad);
    CHECK_THROWS_AS(least(bad, 10), everypair::Error);
  }
}

TEST_CASE("folds save only the rows they touched, and refuse state that does not fit") {
  const Sample sample({Metric::hamming, Data::clumped, 64, 300});
  const PlainLimit limit{Ratio{0, 1}};
  const Comparison comparison = sample.comparison(limit);
  const std::vector<double> counts = sample.counts(limit).front();
  const auto touched = std::count_if(counts.begin(), counts.end(), [](double count) { return count > 0; });
  REQUIRE((touched > 1 && touched < 300));

  const std::unique_ptr<Job> jobs[] = {make_knn_job({}, comparison, 3), make_count_job({}, comparison),
                                       make_components_job({}, comparison), make_closest_job({}, comparison, 5),
                                       make_butina_job({}, comparison)};
  for (const auto& job : jobs) {
    job->load();
    job->run({0, job->plan().tiles}, nullptr);
    const State saved = job->fold().save();
    const State recipe = job->fold().recipe();
    if (saved.contains("places")) CHECK(saved.at("places").size() <= touched);
    for (const auto& [name, array] : saved) {
      INFO(text(recipe, "kind") << ": " << name);
      State damaged = saved;
      damaged[name] = array.slice(0, array.size() - 1);
      CHECK_THROWS_AS(restore_bit_fold({}, recipe)->absorb(damaged), everypair::Error);
      damaged[name] = Array(array.type(), array.size());
      std::fill(damaged[name].bytes().begin(), damaged[name].bytes().end(), std::byte{0x7f});
      CHECK_THROWS_AS(restore_bit_fold({}, recipe)->absorb(damaged), everypair::Error);
    }
    State damaged = recipe;
    damaged["rows"] = Array::scalar(std::int64_t{-1});
    CHECK_THROWS_AS(restore_bit_fold({}, damaged), everypair::Error);
  }
}

}  // namespace bit_tests
