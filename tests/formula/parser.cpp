// The grammar, its messages and its limits.
#include <fmt/format.h>

#include <cmath>

#include "everypair/core/error.hpp"
#include "everypair/formula/pair_names.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

double constant_of(const std::string& text) {
  const Formula formula = parse_formula({text, "test"});
  const Node output = formula.graph[formula.outputs.at(0)];
  REQUIRE(output.op == Op::constant);
  return output.value;
}

std::string mistake_in(const std::string& text) {
  try {
    const Formula formula = parse_formula({text, "test"});
    const PairNames names = sort_pair_names(formula, {"x"});
    pair_program(formula, {.meanings = names.meanings, .dimensions = 1, .forces = true});
  } catch (const Error& error) {
    CHECK(error.cause() == Error::Cause::bad_input);
    return error.what();
  }
  return "none";
}

std::string repeated(const std::string& piece, int times) {
  std::string text;
  for (int n = 0; n < times; ++n) text += piece;
  return text;
}

TEST_CASE("operators bind and group as documented") {
  const std::vector<std::pair<std::string, double>> cases{{"-3^2", -9},
                                                          {"2^3^2", 512},
                                                          {"3.0**-2*3", 1.0 / 3},
                                                          {"1/2", 0.5},
                                                          {"8/4/2", 1},
                                                          {"8-4-2", 2},
                                                          {"2*-3", -6},
                                                          {"2^-1^2", 0.5},
                                                          {"1+2<4", 1},
                                                          {"2>=2", 1},
                                                          {"2>2", 0},
                                                          {"not 1 == 2", 1},
                                                          {"1 or 1 and 0", 1},
                                                          {"not 0 and 0", 0},
                                                          {"not not 3", 1},
                                                          {"where(2, 3, 4)", 3},
                                                          {".5e1 + 1.", 6},
                                                          {"floor(-pi)", -4},
                                                          {"a = 2; a = a*a; a;", 4},
                                                          {"1 # one\n + 1 # two", 2},
                                                          {"sinc(0)", 1},
                                                          {"0^0", 1},
                                                          {"exp(-745)", 5e-324},
                                                          {"5e-324", 5e-324}};
  for (const auto& [text, value] : cases) {
    INFO(text);
    CHECK(constant_of(text) == value);
  }
  CHECK(std::isnan(constant_of("max(1, 0/0)")));
  CHECK(std::isnan(constant_of("min(0/0, 1)")));
}

TEST_CASE("functions of constants fold, by the conventions of the manual") {
  const std::vector<std::pair<std::string, double>> cases{{"4*atan(1)/pi", 1},
                                                          {"sinh(0)", 0},
                                                          {"cosh(0)", 1},
                                                          {"log2(8)", 3},
                                                          {"log10(1000)", 3},
                                                          {"cbrt(-8)", -2},
                                                          {"hypot(3, -4)", 5},
                                                          {"lgamma(2)", 0},
                                                          {"sign(-3)", -1},
                                                          {"sign(0)", 0},
                                                          {"step(0)", 1},
                                                          {"step(-1e-300)", 0},
                                                          {"round(2.5)", 2},
                                                          {"round(-3.5)", -4},
                                                          {"ceil(-1.5)", -1},
                                                          {"mod(-1, 3)", 2},
                                                          {"mod(1, -3)", -2},
                                                          {"mod(5.5, 2)", 1.5},
                                                          {"step = 3; step*step(step)", 3}};
  for (const auto& [text, value] : cases) {
    INFO(text);
    CHECK(constant_of(text) == value);
  }
  for (const char* text : {"sign(0/0)", "step(0/0)", "mod(1, 0)"}) CHECK(std::isnan(constant_of(text)));
}

TEST_CASE("a line may end in CR, or CR LF") {
  for (const char* end : {"\n", "\r", "\r\n"}) {
    CHECK(constant_of(fmt::format("a = 1; # one{0}a # two{0}+ 2{0}", end)) == 3);
    CHECK(mistake_in(fmt::format("# one{0}{0}r${0}", end)).starts_with("test, line 3, character 2"));
  }
}

TEST_CASE("a hint is for a misspelling or a true equivalent") {
  for (const auto& [typed, meant] : {std::pair{"select", "where"},
                                     {"ln", "log"},
                                     {"arctan", "atan"},
                                     {"sqtr", "sqrt"},
                                     {"Log10", "log10"},
                                     {"lgama", "lgamma"},
                                     {"gammaln", "lgamma"}}) {
    CHECK(function_suggestion(typed) == std::string("; did you mean ") + meant + '?');
  }
  for (const char* other : {"asinh", "atanh", "gamma", "exp2", "exp10", "fmod", "cot", "sec", "trunc", "clamp",
                            "erfinv", "sum", "dot", "norm", "j0", "f"}) {
    INFO(other);
    CHECK(function_suggestion(other).empty());
  }
  CHECK(suggestion("p", {"q"}).empty());
  CHECK(suggestion("charge", {"mass", "large_id", "x"}).empty());
}

TEST_CASE("folding keeps what IEEE arithmetic needs") {
  for (const char* text : {"x*0", "x - x", "x/x", "x + 0", "0/x"}) {
    const Formula formula = parse_formula({text, "test"});
    CHECK_FALSE(is_leaf(formula.graph[formula.outputs[0]].op));
  }
  const Formula formula = parse_formula({"a = sin(x*y); b = sin(y*x); [a, b]", "test"});
  CHECK(formula.outputs[0] == formula.outputs[1]);
}

TEST_CASE("a mistake is shown with a caret") {
  CHECK(mistake_in("a = 1;\nσ_i + sqr(r)") ==
        "test, line 2, character 7: there is no function sqr; did you mean sqrt?\n  σ_i + sqr(r)\n        ^");
  const std::vector<std::pair<std::string, std::string>> cases{{"", "must end with its output"},
                                                               {"a = 1;", "must end with its output"},
                                                               {"(r", "character 3: expected an operator or )"},
                                                               {"2 r", "character 3: expected an operator"},
                                                               {"r +", "expected a number"},
                                                               {"r; r", "only the last statement"},
                                                               {"1 < r < 2", "do not chain"},
                                                               {"r && r", "write and, or, not"},
                                                               {"where(r = 1, 1, 2)", "write =="},
                                                               {"min(r)", "min takes 2 arguments, not 1"},
                                                               {"1e999", "outside the range"},
                                                               {"pi = 3; pi", "already defined"},
                                                               {"ab = 1; [ba]", "did you mean ab?"},
                                                               {"a = 1; [a, a]", "listed twice"},
                                                               {"i = 1; [i]", "row numbers"},
                                                               {"r$", "no meaning"}};
  for (const auto& [text, message] : cases) {
    INFO(text << " gave " << mistake_in(text));
    CHECK(mistake_in(text).find(message) != std::string::npos);
  }
}

TEST_CASE("limits hold for every way to nest, and chains are not nesting") {
  CHECK(constant_of(repeated("(", kDeepestNesting) + "1" + repeated(")", kDeepestNesting)) == 1);
  for (const char* opening : {"(", "-", "+", "not ", "r^", "abs("}) {
    const std::string message = mistake_in(repeated(opening, 10000) + "r");
    CHECK(message.find("nest 200 deep") != std::string::npos);
    CHECK(message.size() < 300);
  }
  CHECK(constant_of("0" + repeated("+1", 30000)) == 30000);
  CHECK(mistake_in("x_i*x_j" + repeated("+r", 2000)) == "none");
  CHECK(mistake_in("a=r;" + repeated("a=a*a;", 100) + "a") == "none");
  CHECK(mistake_in("a=r;" + repeated("a=sin(a);", 5001) + "a").find("more than 5000 operations") != std::string::npos);
  CHECK(mistake_in(repeated(" ", kLongestFormula) + "1").find("65536 bytes") != std::string::npos);
}

}  // namespace
}  // namespace everypair::detail
