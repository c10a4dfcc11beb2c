// The accumulators give the same bits in any order and grouping, and the right ones.
#include <algorithm>
#include <cfloat>
#include <cstring>
#include <random>
#include <vector>

#include "everypair/kernels/merge/peaks.hpp"
#include "support/catch.hpp"

using namespace everypair::detail;

namespace {

template <class Cell>
double in_order(const std::vector<double>& terms) {
  Cell cell;
  for (const double term : terms) cell.add(term);
  REQUIRE(cell.valid());
  return cell.value();
}

template <class Cell>
void check_any_order(std::vector<double> terms, std::mt19937_64& random) {
  const std::uint64_t first = bits_of(in_order<Cell>(terms));
  for (int round = 0; round < 10; ++round) {
    std::shuffle(terms.begin(), terms.end(), random);
    std::vector<Cell> groups(1 + random() % 9);
    for (const double term : terms) groups[random() % groups.size()].add(term);
    for (; groups.size() > 1; groups.pop_back()) groups[random() % (groups.size() - 1)].merge(groups.back());
    REQUIRE(bits_of(groups[0].value()) == first);
  }
}

void check_several_at_once(const std::vector<double>& terms) {
  Bins singly;
  Bins together;
  for (std::size_t first = 0; first < terms.size(); first += 4) {
    double group[4] = {};
    for (std::size_t k = first; k < std::min(first + 4, terms.size()); ++k) singly.add(group[k - first] = terms[k]);
    together.add_all(group);
  }
  REQUIRE(std::memcmp(&singly, &together, sizeof(Bins)) == 0);
}

}  // namespace

TEST_CASE("accumulators do not depend on order or grouping") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 400; ++trial) {
    const int spread = 1 << trial % 11;
    const int lowest = trial % 2 == 0 ? -spread / 2 : -1074 + static_cast<int>(random() % (2085 - spread));
    std::vector<double> terms(1 + random() % 60);
    for (double& term : terms) term = std::ldexp(uniform(random), lowest + static_cast<int>(random() % spread));
    if (trial % 5 == 0) terms.insert(terms.end(), {-terms[0], 0.0, -0.0});

    long double sum = 0;
    long double size = 0;
    long double weight = 0;
    const double peak = *std::max_element(terms.begin(), terms.end());
    for (const double term : terms) sum += term, size += std::abs(term), weight += std::exp(term - 1.0L * peak);
    CAPTURE(trial);
    REQUIRE(std::abs(in_order<Bins>(terms) - sum) <= DBL_EPSILON * std::abs(sum) + 1e-17L * size);
    REQUIRE(in_order<Peak>(terms) == peak);
    REQUIRE(std::abs(in_order<LogSum>(terms) - (peak + std::log(weight))) <= 2e-15 * (1 + std::abs(peak)));

    if (trial % 7 == 0) terms.push_back(HUGE_VAL);
    if (trial % 11 == 0) terms.push_back(-HUGE_VAL);
    if (trial % 13 == 0) terms.insert(terms.end(), {std::nan("1"), -std::nan("2")});
    check_several_at_once(terms);
    check_any_order<Bins>(terms, random);
    check_any_order<Peak>(terms, random);
    check_any_order<LogSum>(terms, random);
  }
}

TEST_CASE("sums are exact where a double holds them") {
  for (const double value : {1.0, -0.1, DBL_MAX, -DBL_MIN, DBL_TRUE_MIN, 0x1.fffffffffffffp19, 0x1.0000000000001p20}) {
    CHECK(in_order<Bins>({value}) == value);
    CHECK(in_order<Bins>({value, value, -value}) == value);
    CHECK(in_order<LogSum>({value}) == value);
    check_several_at_once({value, -DBL_TRUE_MIN, 3 * DBL_MIN});
  }
  CHECK(in_order<Bins>({1e20, 1, -1e20}) == 1);
  CHECK(in_order<Bins>({1, -0x1p-53}) == 1 - 0x1p-53);
  CHECK(bits_of(in_order<Bins>({})) == 0);

  Bins many;
  many.add(-0x1.fffffffffffffp19);
  for (std::int64_t count = 1; count < Bins::kCapacity; count *= 2) many.merge(many);
  CHECK(many.value() == -0x1.fffffffffffffp19 * Bins::kCapacity);
}

TEST_CASE("accumulators take infinities, NaN and zeros") {
  CHECK(in_order<Bins>({1, -HUGE_VAL, -HUGE_VAL}) == -HUGE_VAL);
  CHECK(in_order<Bins>({DBL_MAX, DBL_MAX}) == HUGE_VAL);
  CHECK(std::isnan(in_order<Bins>({HUGE_VAL, 1, -HUGE_VAL})));
  CHECK(in_order<Peak>({}) == -HUGE_VAL);
  CHECK_FALSE(std::signbit(in_order<Peak>({-0.0, 0.0, -0.0})));
  CHECK(std::signbit(in_order<Peak>({-0.0, -1})));
  CHECK(std::isnan(in_order<Peak>({HUGE_VAL, -std::nan("")})));
  CHECK(in_order<LogSum>({}) == -HUGE_VAL);
  CHECK(in_order<LogSum>({-1e30, -HUGE_VAL, -5000}) == -5000);
  CHECK(in_order<LogSum>({1e12, 1e12}) == 1e12 + std::log(2.0));
  CHECK(in_order<LogSum>({3, HUGE_VAL}) == HUGE_VAL);
}
