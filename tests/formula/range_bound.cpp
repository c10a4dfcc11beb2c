// The bound on a program's range, against the emulator that it spares.
#include "everypair/formula/range_bound.hpp"

#include <cmath>
#include <random>

#include "everypair/formula/builtins.hpp"
#include "everypair/formula/emulator.hpp"
#include "everypair/formula/pair_names.hpp"
#include "everypair/formula/samples.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

constexpr int kBoundedRows = 6;

// Each column has a size of its own, a zero, and two values that differ in their last place.
LeafValues values_of_wild_sizes(const PairNames& names, bool single, std::mt19937& random) {
  const int widest = std::array{1, single ? 12 : 100, single ? 40 : 320}[random() % 3];
  const auto size = [&] { return std::ldexp(1.0, std::uniform_int_distribution(-widest, widest)(random)); };
  LeafValues values{.parameters = std::vector<double>(first_named_parameter(names.dimensions), 8 * size())};
  for (std::size_t k = 0; k < names.parameters.size(); ++k) values.parameters.push_back(size());
  for (std::size_t k = 0; k < names.inputs.size(); ++k) {
    std::uniform_real_distribution<double> number(k < 3 ? -1 : 0, 1);
    std::vector<double> column(kBoundedRows);
    std::ranges::generate(column, [&, scale = size()] { return scale * number(random); });
    column[1] = column[0] * (1 + (single ? 0x1p-23 : 0x1p-52));
    column[2] = 0;
    values.inputs_j.emplace_back(std::move(column));
  }
  values.inputs_i = values.inputs_j;
  return values;
}

// More than the last digits of a result that is itself subnormal.
bool loses_a_pair(const FormulaProgram& program, const LeafValues& values, bool overflow_is_seen) {
  Emulator emulator(program, values.parameters);
  const InputRows rows(values.inputs_j, kBoundedRows, {});
  const long double least = program.arithmetic.single ? FLT_MIN : DBL_MIN;
  const auto differs = [&](Emulator::Result one) {
    return one.bounded != one.unbounded && !std::isnan(one.unbounded) &&
           !(std::abs(one.bounded - one.unbounded) < least);
  };
  const auto is_seen = [&](Emulator::Result one) { return overflow_is_seen && !std::isfinite(one.bounded); };
  for (int pair = 0; pair < kBoundedRows * kBoundedRows; ++pair) {
    if (!emulator.run(rows[pair / kBoundedRows], rows[pair % kBoundedRows])) continue;
    if (std::ranges::any_of(emulator.results(), differs) && std::ranges::none_of(emulator.results(), is_seen))
      return true;
  }
  return false;
}

TEST_CASE("a program that is proved to stay in range loses no pair to underflow or overflow") {
  std::vector<std::string> texts{"(q_i/r)*(q_j/r)",        "q_i*q_j*erfc(r/h)/r",
                                 "log(r2)*tanh(dx*q_i)^3", "where(r < h, (q_i - q_j)^2, max(dx, dy)/h^2.5)",
                                 "1/(1 + (q_i/r)^8)",      "q_i*exp(-r2*q_j)*r + q_j*dx"};
  for (const Builtin& builtin : builtins()) texts.push_back(builtin.formula);
  std::mt19937 random(1);
  int losses = 0;
  for (const std::string& text : texts) {
    const Formula formula = parse_formula({text, "a test"});
    const PairNames names = sort_pair_names(formula, {"x", "y", "z"});
    int proofs = 0;
    for (unsigned choices = 0; choices < 8; ++choices) {
      const bool single = (choices & 1U) != 0;
      const FormulaProgram program = pair_program(formula, {.meanings = names.meanings,
                                                            .dimensions = 3,
                                                            .box = (choices & 2U) != 0,
                                                            .cutoff = (choices & 2U) != 0,
                                                            .forces = (choices & 4U) != 0,
                                                            .arithmetic = {.single = single}});
      for (int trial = 0; trial < 80; ++trial) {
        const LeafValues values = values_of_wild_sizes(names, single, random);
        const bool overflow_is_seen = trial % 2 != 0;
        const bool is_proved = stays_in_range(program, values, overflow_is_seen);
        const bool loses = loses_a_pair(program, values, overflow_is_seen);
        INFO(text << ", choices " << choices << ", trial " << trial);
        REQUIRE(!(is_proved && loses));
        proofs += is_proved ? 1 : 0;
        losses += loses ? 1 : 0;
      }
    }
    INFO(text);
    CHECK(proofs > 10);
  }
  CHECK(losses > 100);
}

}  // namespace
}  // namespace everypair::detail
