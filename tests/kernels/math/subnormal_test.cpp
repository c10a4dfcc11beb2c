// The forms of exp that keep clear of subnormal numbers, on CPU vectors.
#include <cfenv>

#include "evaluate.hpp"
#include "support/catch.hpp"

#if EVERYPAIR_HAS_LANES
namespace everypair::test {
namespace {

using namespace everypair::detail;

template <unsigned kForm>
struct ExpForm {
  template <class T>
  T operator()(T x) const {
    return tuned::exp<kForm>(x);
  }
};

// From far below the least subnormal result up to `most`.
template <class Real>
std::vector<Real> arguments_to(double most) {
  std::vector<Real> samples = {-std::numeric_limits<Real>::infinity(), -1e30, -1e9, 0};
  add_uniform(samples, sizeof(Real) == 4 ? -200 : -1200, most, 20'000);
  return samples;
}

template <unsigned kForm, class Real>
bool underflows(const std::vector<Real>& samples, std::vector<Real>& results) {
  std::feclearexcept(FE_UNDERFLOW);
  results = on_host<ExpForm<kForm>>(samples);
  return std::fetestexcept(FE_UNDERFLOW) != 0;
}

// Where the plain result is normal, the other form's is that times `factor`, and below it is no greater.
template <unsigned kForm, unsigned kOther, class Real>
void check_form(const std::vector<Real>& samples, Real factor) {
  INFO("form " << (kForm | kOther));
  const std::vector<Real> plain = on_host<ExpForm<kForm>>(samples);
  std::vector<Real> other;
  CHECK(!underflows<kForm | kOther>(samples, other));
  const Real normal = 2 * std::numeric_limits<Real>::min();
  int wrong = 0;
  for (std::size_t k = 0; k < samples.size(); ++k) {
    wrong += plain[k] >= normal ? other[k] != plain[k] * factor : !(other[k] >= 0 && other[k] < normal * factor);
  }
  CHECK(wrong == 0);
  CHECK(other[0] == 0);
}

}  // namespace

TEMPLATE_TEST_CASE("the scaled and flushed forms of exp keep its digits, and never underflow", "", float, double) {
  const auto any = arguments_to<TestType>(sizeof(TestType) == 4 ? 200 : 1200);
  const auto nonpositive = arguments_to<TestType>(0);
  const TestType scale = Format<TestType>::kScale;
  check_form<kExpAccurate, kExpScaled>(any, scale);
  check_form<kExpFast | kExpBaseTwo, kExpScaled>(any, scale);
  check_form<kExpNonpositive | kExpBaseTwo, kExpScaled>(nonpositive, scale);
  check_form<kExpNonpositive, kExpFlushed>(nonpositive, TestType{1});
}

TEMPLATE_TEST_CASE("an exp far below the least number is 0 without an underflow", "", float, double) {
  std::vector<TestType> results;
  CHECK(!underflows<kExpNonpositive>(std::vector<TestType>{-800, -1e9}, results));
  CHECK(results == std::vector<TestType>{0, 0});
  CHECK(underflows<kExpNonpositive>(std::vector<TestType>{sizeof(TestType) == 4 ? -95 : -720}, results));
}

}  // namespace everypair::test
#endif
