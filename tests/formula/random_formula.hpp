// Random formulas, each with its value and gradient from forward differentiation in long double.
#pragma once
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace everypair::testing {

struct Dual {
  long double value = 0;
  long double slope = 0;
};

// `at` takes a value for each name.
struct RandomFormula {
  std::string text;
  std::function<Dual(const std::vector<Dual>&)> at;
};

class FormulaSampler {
 public:
  FormulaSampler(unsigned seed, std::vector<std::string> names) : random_(seed), names_(std::move(names)) {}

  RandomFormula sample(int depth) {
    if (depth == 0 || below(10) == 0) return leaf();
    if (below(8) == 0 && !made_.empty()) return made_[below(made_.size())];
    const std::size_t kind = below(20);
    const auto operand = [&] { return sample(depth - 1); };
    RandomFormula formula = kind < 11   ? binary(operand)
                            : kind < 14 ? power(operand)
                            : kind < 19 ? unary(depth)
                                        : choice(depth);
    if (depth <= 2) made_.push_back(formula);
    return formula;
  }

  // Of products, quotients, powers and sums. For names above 0 nothing cancels, so that a relative tolerance holds at
  // any magnitude. Its value is NaN wherever a part of it, as typed, is outside [1 / reach, reach].
  RandomFormula sample_positive(int depth, long double reach) {
    const auto operand = [&] { return sample_positive(depth - 1, reach); };
    constexpr std::size_t kRulesForPositives = 7;
    const RandomFormula formula = depth == 0 || below(10) == 0 ? leaf()
                                  : below(5) == 0              ? power(operand)
                                                               : binary(operand, kRulesForPositives);
    return {formula.text, [at = formula.at, reach](Values values) {
              const Dual y = at(values);
              return y.value >= 1 / reach && y.value <= reach ? y : Dual{NAN, NAN};
            }};
  }

 private:
  using Operand = std::function<RandomFormula()>;
  using Real = long double;
  using Values = const std::vector<Dual>&;

  std::size_t below(std::size_t count) { return random_() % count; }

  RandomFormula leaf() {
    if (below(5) == 0) {
      const double value = 0.25 * static_cast<double>(1 + below(12));
      return {std::to_string(value), [value](Values) { return Dual{value}; }};
    }
    const std::size_t name = below(names_.size());
    return {names_[name], [name](Values values) { return values[name]; }};
  }

  RandomFormula binary(const Operand& operand, std::optional<std::size_t> first_rules = std::nullopt) {
    using Rule = Dual (*)(Dual, Dual);
    const Rule times = [](Dual a, Dual b) { return Dual{a.value * b.value, a.slope * b.value + a.value * b.slope}; };
    const Rule plus = [](Dual a, Dual b) { return Dual{a.value + b.value, a.slope + b.slope}; };
    const Rule minus = [](Dual a, Dual b) { return Dual{a.value - b.value, a.slope - b.slope}; };
    const Rule over = [](Dual a, Dual b) {
      return Dual{a.value / b.value, (a.slope * b.value - a.value * b.slope) / (b.value * b.value)};
    };
    const std::vector<std::pair<std::string, Rule>> rules{
        {"*", times},
        {"*", times},
        {"*", times},
        {"/", over},
        {"/", over},
        {"+", plus},
        {"+", plus},
        {"-", minus},
        {"-", minus},
        {"min", [](Dual a, Dual b) { return std::isnan(b.value) || b.value < a.value ? b : a; }},
        {"max", [](Dual a, Dual b) { return std::isnan(b.value) || b.value > a.value ? b : a; }},
        {"atan2",
         [](Dual a, Dual b) {
           return Dual{std::atan2(a.value, b.value),
                       (a.slope * b.value - a.value * b.slope) / (a.value * a.value + b.value * b.value)};
         }},
        {"hypot",
         [](Dual a, Dual b) {
           const Real y = std::sqrt(a.value * a.value + b.value * b.value);
           return Dual{y, (a.value * a.slope + b.value * b.slope) / y};
         }},
        {"pow", [](Dual a, Dual b) {
           const Real y = std::pow(a.value, b.value);
           return Dual{y, y * (b.slope * std::log(a.value) + b.value * a.slope / a.value)};
         }}};
    const auto& [name, rule] = rules[below(first_rules.value_or(rules.size()))];
    const RandomFormula a = operand();
    const RandomFormula b = operand();
    return {name.size() == 1 ? '(' + a.text + name + b.text + ')' : name + '(' + a.text + ',' + b.text + ')',
            [a = a.at, b = b.at, rule = rule](Values values) { return rule(a(values), b(values)); }};
  }

  RandomFormula power(const Operand& operand) {
    const std::vector<double> exponents{2, 2, 3, 4, 6, -1, -2, -3, 0.5, 1.5, -0.5, -1.5, 0.25};
    const double exponent = exponents[below(exponents.size())];
    const RandomFormula base = operand();
    return {'(' + base.text + '^' + std::to_string(exponent) + ')', [base = base.at, exponent](Values values) {
              const Dual x = base(values);
              return Dual{std::pow(x.value, exponent), exponent * std::pow(x.value, exponent - 1) * x.slope};
            }};
  }

  RandomFormula unary(int depth) {
    constexpr Real kBell = 2 * std::numbers::inv_sqrtpi_v<Real>;
    using Rule = Dual (*)(Real);
    const Rule exp = [](Real x) { return Dual{std::exp(x), std::exp(x)}; };
    const Rule sqrt = [](Real x) { return Dual{std::sqrt(x), 0.5L / std::sqrt(x)}; };
    const Rule negate = [](Real x) { return Dual{-x, -1}; };
    const std::vector<std::pair<std::string, Rule>> rules{
        {"-", negate},
        {"-", negate},
        {"exp", exp},
        {"exp", exp},
        {"exp", exp},
        {"sqrt", sqrt},
        {"sqrt", sqrt},
        {"sqrt", sqrt},
        {"rsqrt",
         [](Real x) {
           return Dual{1 / std::sqrt(x), -0.5L / (x * std::sqrt(x))};
         }},
        {"expm1",
         [](Real x) {
           return Dual{std::expm1(x), std::exp(x)};
         }},
        {"log",
         [](Real x) {
           return Dual{std::log(x), 1 / x};
         }},
        {"log1p",
         [](Real x) {
           return Dual{std::log1p(x), 1 / (1 + x)};
         }},
        {"sin",
         [](Real x) {
           return Dual{std::sin(x), std::cos(x)};
         }},
        {"cos",
         [](Real x) {
           return Dual{std::cos(x), -std::sin(x)};
         }},
        {"tan",
         [](Real x) {
           return Dual{std::tan(x), std::pow(std::cos(x), -2)};
         }},
        {"asin",
         [](Real x) {
           return Dual{std::asin(x), 1 / std::sqrt(1 - x * x)};
         }},
        {"acos",
         [](Real x) {
           return Dual{std::acos(x), -1 / std::sqrt(1 - x * x)};
         }},
        {"tanh",
         [](Real x) {
           return Dual{std::tanh(x), std::pow(std::cosh(x), -2)};
         }},
        {"sinc",
         [](Real x) {
           return Dual{std::sin(x) / x, (x * std::cos(x) - std::sin(x)) / (x * x)};
         }},
        {"erf",
         [](Real x) {
           return Dual{std::erf(x), kBell * std::exp(-x * x)};
         }},
        {"erfc",
         [](Real x) {
           return Dual{std::erfc(x), -kBell * std::exp(-x * x)};
         }},
        {"abs",
         [](Real x) {
           return Dual{std::abs(x), x < 0 ? -1.0L : 1.0L};
         }},
        {"atan",
         [](Real x) {
           return Dual{std::atan(x), 1 / (1 + x * x)};
         }},
        {"sinh",
         [](Real x) {
           return Dual{std::sinh(x), std::cosh(x)};
         }},
        {"cosh",
         [](Real x) {
           return Dual{std::cosh(x), std::sinh(x)};
         }},
        {"log2",
         [](Real x) {
           return Dual{std::log2(x), 1 / (x * std::log(2.0L))};
         }},
        {"log10",
         [](Real x) {
           return Dual{std::log10(x), 1 / (x * std::log(10.0L))};
         }},
        {"cbrt",
         [](Real x) {
           return Dual{std::cbrt(x), std::cbrt(x) / (3 * x)};
         }},
        {"floor", [](Real x) {
           return Dual{std::floor(x), 0};
         }}};
    const auto& [name, rule] = rules[below(rules.size())];
    const RandomFormula argument = sample(depth - 1);
    return {'(' + name + '(' + argument.text + "))", [argument = argument.at, rule = rule](Values values) {
              const Dual x = argument(values);
              const Dual y = rule(x.value);
              return Dual{y.value, y.slope * x.slope};
            }};
  }

  RandomFormula choice(int depth) {
    const RandomFormula test = sample(1);
    const RandomFormula a = sample(depth - 1);
    const RandomFormula b = sample(depth - 1);
    return {"where(" + test.text + "<0.71," + a.text + ',' + b.text + ')',
            [test = test.at, a = a.at, b = b.at](Values values) {
              return test(values).value < 0.71L ? a(values) : b(values);
            }};
  }

  std::mt19937 random_;
  std::vector<std::string> names_;
  std::vector<RandomFormula> made_;  // so that subexpressions recur
};

}  // namespace everypair::testing
