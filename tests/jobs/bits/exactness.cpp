// Scores order fractions exactly, limits are the decimals typed, and folds take nothing that does not fit.
#include <random>

#include "everypair/jobs/bits/decimals.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/kernels/reducers/neighbour_keys.hpp"
#include "sample.hpp"
#include "support/catch.hpp"

namespace bit_tests {

using namespace everypair::detail;

TEST_CASE("scores tell the nearest fractions apart, and give them back") {
  std::mt19937_64 random(3);
  for (const std::uint32_t width : {3U, 166U, 2048U, 32767U, 32768U, 2097151U, 2097152U, 40000000U, (1U << 31) - 1}) {
    const ScoreScale scale = ScoreScale::of_fractions(width);
    const PackedKeys form = PackedKeys::of(scale);
    int wrong = 0;
    for (int n = 0; n < 2000; ++n) {
      // (u - 1)/u and u/(u + 1) are as near as two fractions get.
      const auto either =
          static_cast<std::uint32_t>(n % 2 == 0 ? width - 1 - random() % 2 : 1 + random() % (width - 1));
      const auto common = static_cast<std::uint32_t>(random() % (either + 1));
      wrong += scale.score({either, either + 1}) < scale.score({either - 1, either}) ? 0 : 1;
      const Fraction fraction{common, either};
      const Score score = scale.score(fraction);
      wrong += scale.similarity(scale.fraction(score)) == static_cast<double>(common) / either ? 0 : 1;
      wrong += scale.within(fraction, score) && (score == 0 || !scale.within(fraction, score - 1)) ? 0 : 1;
      if (!form.hold(4)) continue;
      wrong += form.score_of(form.key(score, 3)) == score && score < form.score_of(kNoNeighbour) ? 0 : 1;
    }
    INFO(width);
    CHECK(wrong == 0);
    CHECK(scale.similarity(scale.fraction(scale.score({0, 0}))) == 0);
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

TEST_CASE("the least fraction is the one that trying every denominator finds") {
  for (const std::int64_t most : {1, 7, 166, 4096}) {
    for (std::int64_t typed = 0; typed <= 1000; typed += 13) {
      for (const bool squared : {false, true}) {
        const std::int64_t millionths = typed * (squared ? typed : 1000);
        std::int64_t above = 1;
        std::int64_t below = 1;
        for (std::int64_t tried = 1; tried <= most; ++tried) {
          const std::int64_t needed = (millionths * tried + 999999) / 1000000;
          if (needed * below < above * tried) std::tie(above, below) = std::pair(needed, tried);
        }
        const Fraction found = least_fraction(std::to_string(typed) + "e-3", most, squared);
        INFO(typed << " thousandths; most " << most << ", squared " << squared);
        REQUIRE((found.numerator == above && found.denominator == below));
      }
    }
  }
  CHECK(least_fraction("1e-30", INT32_MAX).denominator == INT32_MAX);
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
      CHECK_THROWS_AS(restore_search_fold({}, recipe)->absorb(damaged), everypair::Error);
      damaged[name] = Array(array.type(), array.size());
      std::fill(damaged[name].bytes().begin(), damaged[name].bytes().end(), std::byte{0x7f});
      CHECK_THROWS_AS(restore_search_fold({}, recipe)->absorb(damaged), everypair::Error);
    }
    State damaged = recipe;
    damaged["rows"] = Array::scalar(std::int64_t{-1});
    CHECK_THROWS_AS(restore_search_fold({}, damaged), everypair::Error);
  }
}

}  // namespace bit_tests
