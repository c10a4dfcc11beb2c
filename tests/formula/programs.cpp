// What the passes make of pair formulas, run by the interpreter so that thousands can be tried without a compiler.
#include <algorithm>

#include "everypair/formula/builtins.hpp"
#include "everypair/formula/pair_names.hpp"
#include "everypair/formula/range_check.hpp"
#include "everypair/formula/terms.hpp"
#include "formula/random_formula.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

using testing::Dual;
using Point = std::array<double, 3>;  // x, y and q
constexpr double kScale = 1.3;        // the parameter h

// Inputs 0 and 1 are the position, and 2 is q.
FormulaProgram planar_program(const std::string& text, PairRequest request) {
  const Formula formula = parse_formula({text, "test"});
  request.meanings = sort_pair_names(formula, {"x", "y"}).meanings;
  request.dimensions = 2;
  return pair_program(formula, request);
}

LeafValues leaves_at(const Point& i, const Point& j) {
  LeafValues values{.parameters = std::vector<double>(first_named_parameter(2) + 1, kScale)};
  for (const double value : i) values.inputs_i.push_back(Array::scalar(value));
  for (const double value : j) values.inputs_j.push_back(Array::scalar(value));
  return values;
}

// What rows i and j receive, channel by channel.
std::vector<double> received(const FormulaProgram& program, const Point& i, const Point& j) {
  std::vector<double> values;
  for (const NodeId id : program.results) {
    values.push_back(id == kNoNode ? 0 : evaluate_term(program.graph, id, leaves_at(i, j), Type::f64).as<double>()[0]);
  }
  return values;
}

const std::vector<std::string> kPlanarNames{"x_i", "x_j", "q_i", "q_j", "q_i", "q_j", "dx",
                                            "dy",  "r",   "r",   "r",   "r2",  "h"};

Dual reference(const testing::RandomFormula& formula, const std::array<Dual, 3>& i, const std::array<Dual, 3>& j) {
  const Dual dx{i[0].value - j[0].value, i[0].slope - j[0].slope};
  const Dual dy{i[1].value - j[1].value, i[1].slope - j[1].slope};
  const Dual r2{dx.value * dx.value + dy.value * dy.value, 2 * (dx.value * dx.slope + dy.value * dy.slope)};
  const Dual r{std::sqrt(r2.value), r2.slope / (2 * std::sqrt(r2.value))};
  return formula.at({i[0], j[0], i[2], j[2], i[2], j[2], dx, dy, r, r, r, r2, {kScale}});
}

// The value, the forces and the gradient by q.
std::vector<long double> expected(const testing::RandomFormula& formula, const Point& i, const Point& j, bool swap) {
  std::vector<long double> values;
  for (int varied = 0; varied < 6; ++varied) {
    std::array<std::array<Dual, 3>, 2> rows;
    for (int k = 0; k < 3; ++k) rows[0][k].value = i[k], rows[1][k].value = j[k];
    rows[varied % 2][varied / 2].slope = 1;
    const Dual forward = reference(formula, rows[0], rows[1]);
    const Dual backward = swap ? reference(formula, rows[1], rows[0]) : forward;
    if (varied == 0) values = {forward.value, backward.value};
    values.push_back((varied < 4 ? -1 : 1) * (forward.slope + backward.slope) / 2);
  }
  return values;
}

TEST_CASE("random pair formulas agree with forward differentiation") {
  std::mt19937 random(1);
  const auto point = [&] {
    std::uniform_real_distribution<double> coordinate(-1, 1);
    return Point{coordinate(random), coordinate(random), 1.1 + coordinate(random)};
  };
  const auto is_tame = [](long double value) {
    return value == 0 || (std::abs(value) > 1e-200 && std::abs(value) < 1e4);
  };
  int compared = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const testing::RandomFormula formula =
        testing::FormulaSampler(seed, kPlanarNames).sample(2 + static_cast<int>(seed % 3));
    const bool swap = seed % 4 != 0;
    PairRequest request{.to_column = swap ? ToColumn::swapped : ToColumn::same,
                        .forces = true,
                        .gradient = std::vector<int>(seed % 2, 2),
                        .arithmetic = {.fast = seed % 5 == 0}};
    const Point i = point();
    const Point j = point();
    const std::vector<long double> wanted = expected(formula, i, j, swap);
    if (!std::ranges::all_of(wanted, is_tame)) continue;

    FormulaProgram program = planar_program(formula.text, request);
    request.factor = false;
    if (!meets_requirements(program, leaves_at(i, j)) || !meets_requirements(program, leaves_at(j, i))) {
      program = planar_program(formula.text, request);
    }
    if (seed % 7 == 0) {
      request.arithmetic = request.arithmetic.typed();
      program = planar_program(formula.text, request);
    }
    const std::vector<double> got = received(program, i, j);
    for (std::size_t n = 0; n < got.size(); ++n) {
      INFO("seed " << seed << ", result " << n << " of " << formula.text << ": " << got[n] << " for " << wanted[n]);
      CHECK(std::abs(got[n] - wanted[n]) <= 1e-7 * (1 + std::abs(wanted[n])));
    }
    ++compared;
  }
  CHECK(compared > 1500);
}

// As `sum` chooses it for a table of the two rows.
struct ChosenProgram {
  ChosenProgram(const std::string& text, PairRequest request, const Point& i, const Point& j)
      : regrouped(planar_program(text, request)) {
    LeafValues table = leaves_at(i, j);
    for (std::size_t k = 0; k < i.size(); ++k) table.inputs_i[k] = table.inputs_j[k] = Array(std::vector{j[k], i[k]});
    request.factor = false;
    if (!meets_requirements(regrouped, table)) regrouped = planar_program(text, request);
    request.arithmetic = request.arithmetic.typed();
    typed = planar_program(text, request);
    const PairSet pairs{.rows = 2, .dimensions = 2, .channels = static_cast<int>(typed.results.size() / 2)};
    as_typed = check_pair_range(regrouped, typed, table, pairs).as_typed;
  }

  const FormulaProgram& get() const { return as_typed ? typed : regrouped; }

  FormulaProgram regrouped;
  FormulaProgram typed;
  bool as_typed = false;
};

TEST_CASE("random pair formulas keep a relative accuracy at wide magnitudes") {
  const bool gradients = GENERATE(false, true);
  // A derivative is about a quotient of two parts of the formula, and that must fit too.
  const long double reach = gradients ? 1e140L : 1e290L;
  // The names that may be negative give way to those that may not.
  const std::vector<std::string> names{"q_i", "q_j", "q_i", "q_j", "q_i", "q_j", "r", "r", "r", "r", "r", "r2", "h"};
  std::mt19937 random(2);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const auto magnitude = [&](double decades) { return std::pow(10, decades * uniform(random)); };
  int compared = 0;
  int mended = 0;
  for (unsigned seed = 0; seed < 4000; ++seed) {
    testing::RandomFormula formula =
        testing::FormulaSampler(seed, names).sample_positive(2 + static_cast<int>(seed % 2), reach);
    formula.at = [at = formula.at](std::vector<Dual> values) {
      values[0] = values[2], values[1] = values[3], values[6] = values[7] = values[8];
      return at(values);
    };
    const double length = magnitude(gradients ? 120 : 145);
    const double charge = magnitude(gradients ? 120 : 200);
    const auto point = [&] {
      return Point{length * uniform(random), length * uniform(random), charge * magnitude(15)};
    };
    const Point i = point();
    const Point j = point();
    const std::vector<long double> wanted = expected(formula, i, j, true);
    if (std::isnan(wanted[0] + wanted[1])) continue;

    const auto worst_error = [&](const FormulaProgram& program) {
      const std::vector<double> got = received(program, i, j);
      long double worst = 0;
      for (std::size_t n = 0; n < got.size(); ++n) {
        // A derivative may cancel to 0, as that of q/q does.
        const long double variable = n < 6 ? std::hypot(i[0] - j[0], i[1] - j[1]) : n == 6 ? i[2] : j[2];
        const long double size = n < 2 ? wanted[n] : (wanted[0] + wanted[1]) / variable;
        worst = std::max(worst, std::isnan(got[n]) ? HUGE_VALL : std::abs(got[n] - wanted[n]) / size);
      }
      return worst;
    };
    const ChosenProgram program(formula.text, {.forces = gradients, .gradient = std::vector<int>(gradients ? 1 : 0, 2)},
                                i, j);
    INFO("seed " << seed << ": " << formula.text << " at length " << length << " and charge " << charge);
    CHECK(worst_error(program.get()) < 1e-12);
    if (program.as_typed && !gradients) CHECK(worst_error(program.regrouped) > 1e-15);
    mended += worst_error(program.regrouped) < 1e-12 ? 0 : 1;
    ++compared;
  }
  // Without the check of the range, so many would have failed.
  CHECK(mended > 10);
  CHECK(compared > 800);
}

TEST_CASE("constants that regrouping joins do not leave the range") {
  for (const auto& [text, q, value] : {std::tuple{"q_i*1e-200*q_j*1e-200", 1e200, 1.0},
                                       {"(q_i*1e200)*(q_j*1e200)", 1e-200, 1.0},
                                       {"(r*q_i*1e-200)^2", 1e200, 25.0}}) {
    INFO(text);
    const Point i{3, 4, q};
    const Point j{0, 0, q};
    CHECK(std::abs(received(ChosenProgram(text, {}, i, j).get(), i, j)[0] / value - 1) < 1e-15);
  }
}

TEST_CASE("a sum of terms with a factor of 0 stays 0 when it is scaled") {
  CHECK(received(planar_program("2*(0*dx + 0*dy)", {}), {3, 4, 0}, {0, 0, 0}) == std::vector<double>{0, 0});
}

TEST_CASE("at r = 0 the derivative of r is 0") {
  for (const char* text : {"exp(-r)", "r", "r^3", "sinc(r)", "r2^0.75", "(r/h)^2", "1/(r + h)", "where(r > 0, 1/r, 0)",
                           "min(1/r, 5)", "exp(-1/r)", "sqrt(h*r2)", "cbrt(r2)", "hypot(dx, dy)", "hypot(r, h)"}) {
    INFO(text);
    for (const bool as_typed : {false, true}) {
      const FormulaProgram program = planar_program(text, {.forces = true, .arithmetic = {.as_typed = as_typed}});
      const std::vector<double> got = received(program, {1, 2, 3}, {1, 2, 4});
      CHECK(std::isfinite(got[0]));
      CHECK(std::count(got.begin() + 2, got.end(), 0.0) == 4);
    }
  }
}

TEST_CASE("a side that is not chosen adds nothing") {
  for (const char* text : {"where(dx >= 0, dx, sqrt(-dx))", "max(dx, log(x_j))", "min(dx, 1/x_j + sqrt(x_j))",
                           "s = sqrt(-dx); where(dx < 0, s, dx) + where(dx < -1, s*s, 0)"}) {
    INFO(text);
    const FormulaProgram program = planar_program(text, {.to_column = ToColumn::same, .forces = true});
    CHECK(received(program, {1, 0, 0}, {0, 0, 0}) == std::vector<double>{1, 1, -1, 1, 0, 0});
  }
}

TEST_CASE("jumps see their operands as typed") {
  CHECK(received(planar_program("floor(dx/49)", {}), {49, 0, 0}, {0, 0, 0}) == std::vector<double>{1, -1});
  for (const char* text :
       {"ceil(-dx/49) + 2", "1 - mod(dx/49, 1)", "step(dx/49 - 1)", "1 + sign(dx/49 - 1)", "round(dx/49*1.5) - 1"}) {
    INFO(text);
    CHECK(received(planar_program(text, {}), {49, 0, 0}, {0, 0, 0})[0] == 1);
  }
  const double pi = std::numbers::pi;
  CHECK(received(planar_program("atan2(dy, dx)", {}), {1, 0, 0}, {0, 0, 0}) == std::vector<double>{0, pi});
  CHECK(std::isnan(received(planar_program("sqrt(dx)^2", {}), {0, 0, 0}, {1, 0, 0})[0]));
  CHECK(std::isnan(received(planar_program("dx/dx", {}), {0, 0, 0}, {0, 1, 0})[0]));
}

TEST_CASE("exp and sqrt are split by row only where the data allow") {
  const FormulaProgram exp = planar_program("exp((q_i - q_j)/h)", {});
  CHECK(exp.source.functor.find("math::") == std::string::npos);
  CHECK(meets_requirements(exp, leaves_at({0, 0, 30}, {0, 0, -30})));
  CHECK_FALSE(meets_requirements(exp, leaves_at({0, 0, 1000}, {0, 0, 1001})));

  const FormulaProgram root = planar_program("sqrt(q_i*q_j)", {});
  CHECK(root.source.functor.find("math::") == std::string::npos);
  CHECK(meets_requirements(root, leaves_at({0, 0, 0}, {0, 0, 2})));
  CHECK_FALSE(meets_requirements(root, leaves_at({0, 0, -1}, {0, 0, -2})));
}

// Statements, and what the receiver does.
std::ptrdiff_t operations_in(const std::string& text, bool forces) {
  const Builtin* builtin = find_builtin(text);
  const Formula formula = parse_formula({builtin != nullptr ? builtin->formula : text, "test"});
  const PairRequest request{
      .meanings = sort_pair_names(formula, {"x", "y", "z"}).meanings, .dimensions = 3, .forces = forces};
  const std::string functor = pair_program(formula, request).source.functor;
  return std::ranges::count(functor.substr(functor.find("operator()")), ';') - 1;
}

// r2 takes 6, and each channel 2.
TEST_CASE("inner loops are as short as hand-written ones") {
  CHECK(operations_in("gravity", false) <= 6 + 2 + 2);
  CHECK(operations_in("gravity", true) <= 6 + 5 + 8);
  CHECK(operations_in("coulomb", true) <= 6 + 5 + 8);
  CHECK(operations_in("gaussian", false) <= 6 + 2 + 2);
  CHECK(operations_in("gaussian", true) <= 6 + 5 + 8);
  CHECK(operations_in("lennard-jones", true) <= 6 + 12 + 8);
  CHECK(operations_in("p = ((s_i + s_j)/(2*r))^6; k*q_i*q_j/r + 4*sqrt(e_i*e_j)*(p^2 - p)", true) <= 6 + 17 + 8);
  CHECK(operations_in("w_j*exp(-(r/h)^2)", false) <= 6 + 2 + 2);
  CHECK(operations_in("w_j*exp(-(x_i - x_j)^2)", false) <= 4 + 2);
  CHECK(operations_in("m_j*dx/(r2 + eps^2)^1.5", false) <= 6 + 4 + 2);
}

TEST_CASE("no name reaches the generated source") {
  const FormulaProgram program = planar_program("system = unlink_i*exit_j + abort; # shred\n[system]", {});
  for (const char* word : {"system", "unlink", "exit", "abort", "shred"}) {
    CHECK(program.source.text().find(word) == std::string::npos);
  }
}

}  // namespace
}  // namespace everypair::detail
