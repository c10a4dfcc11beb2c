// Lanes and their masks against the same operations on plain numbers.
#include "everypair/kernels/math/lanes.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "support/catch.hpp"

#if EVERYPAIR_HAS_LANES
namespace everypair::test {

TEMPLATE_TEST_CASE("lanes load and store at any address and touch nothing else", "", float, double) {
  using L = Lanes<TestType>;
  std::vector<TestType> memory(L::kCount + 2, -1);
  L::iota().store(&memory[1]);
  CHECK(memory.front() == -1);
  CHECK(memory.back() == -1);
  for (int k = 0; k < L::kCount; ++k) CHECK(L::load(&memory[1])[k] == k);
}

TEMPLATE_TEST_CASE("arithmetic acts on each lane and takes plain numbers", "", float, double) {
  using L = Lanes<TestType>;
  L x = L::iota();
  x += 0.1;
  x *= 3;
  x -= 1.0F;
  x /= -x + 0.5;
  for (int k = 0; k < L::kCount; ++k) {
    const TestType plain = (k + TestType(0.1)) * 3 - 1;
    CHECK(x[k] == plain / (TestType(0.5) - plain));
  }
  CHECK(std::signbit(L(-0.0)[L::kCount - 1]));
}

TEMPLATE_TEST_CASE("comparisons give masks, and masks give bits", "", float, double) {
  using L = Lanes<TestType>;
  const unsigned every = (1U << L::kCount) - 1;
  const L x = L::iota();
  CHECK((x < 1).to_bits() == 1);
  CHECK((x <= 1).to_bits() == 3);
  CHECK((x == 1).to_bits() == 2);
  CHECK((x != 1).to_bits() == every - 2);
  CHECK((x >= 1).to_bits() == every - 1);
  CHECK((x > 1).to_bits() == every - 3);
  CHECK((x >= 1 && x <= 1).to_bits() == 2);
  CHECK((!(x < 1 || x > 1)).to_bits() == 2);
  CHECK(((x < 1) ^ (x <= 1)).to_bits() == 2);
  CHECK(math::all(MaskOf<L>(true)));
  CHECK_FALSE(math::all(x > 0));
  CHECK(math::any(x == L::kCount - 1));
  CHECK_FALSE(math::any(x <= std::numeric_limits<TestType>::quiet_NaN()));
  for (int k = 0; k < L::kCount; ++k) {
    const auto mask = MaskOf<L>::from_bits(1U << k | ~every);
    CHECK(mask.to_bits() == 1U << k);
    CHECK(mask[k]);
    CHECK(math::where(mask, x, 0).sum() == k);
  }
}

TEMPLATE_TEST_CASE("min and max across lanes do not depend on the lane", "", float, double) {
  using L = Lanes<TestType>;
  for (int k = 0; k < L::kCount; ++k) {
    const auto here = L::iota() == k;
    CHECK(math::where(here, -3, L::iota()).min() == -3);
    CHECK(math::where(here, 99, L::iota()).max() == 99);
    CHECK(std::signbit(math::where(here, -0.0, 0.0).min()));
    CHECK_FALSE(std::signbit(math::where(here, 0.0, -0.0).max()));
    CHECK(std::isnan(math::where(here, NAN, 1).min()));
    CHECK(std::isnan(math::where(here, NAN, 1).max()));
  }
}

}  // namespace everypair::test
#endif
