// Parses a formula by recursive descent. Chains are loops, and all that recurses counts as nesting.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <numbers>

#include "everypair/core/fail.hpp"
#include "everypair/formula/formula.hpp"

namespace everypair::detail {
namespace {

struct FormulaToken {
  enum class Kind : std::uint8_t { end, number, name, symbol };

  Kind kind = Kind::end;
  std::string_view text;
  std::size_t offset = 0;
  double value = 0;
};

bool is_decimal_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Letters outside ASCII count, so that a column may be called σ.
bool is_name_byte(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80; }

FormulaToken token_at(const FormulaText& typed, std::size_t offset) {
  using Kind = FormulaToken::Kind;
  const std::string_view rest = std::string_view(typed.text).substr(offset);
  if (is_decimal_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_decimal_digit(rest[1]))) {
    double value = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc{}) typed.refuse_at(offset, "this number is outside the range of a double");
    return {Kind::number, {rest.data(), end}, offset, value};
  }
  if (is_name_byte(rest[0])) {
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_name_byte));
    return {word == "and" || word == "or" || word == "not" ? Kind::symbol : Kind::name, word, offset};
  }
  for (const std::string_view symbol : {"**", "<=", ">=", "==", "!="}) {
    if (rest.starts_with(symbol)) return {Kind::symbol, symbol, offset};
  }
  if (std::string_view("+-*/^<>=(),;[]").find(rest[0]) != std::string_view::npos) {
    return {Kind::symbol, rest.substr(0, 1), offset};
  }
  const bool logical = rest[0] == '&' || rest[0] == '|' || rest[0] == '!';
  typed.refuse_at(offset, logical ? "write and, or, not" : "this character has no meaning in a formula");
}

std::vector<FormulaToken> tokens_of(const FormulaText& typed) {
  const std::string& text = typed.text;
  std::vector<FormulaToken> tokens;
  std::size_t last_end = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    if (text[offset] == '#') {
      offset = text.find('\n', offset);
    } else if (std::isspace(static_cast<unsigned char>(text[offset])) != 0) {
      ++offset;
    } else {
      tokens.push_back(token_at(typed, offset));
      last_end = offset += tokens.back().text.size();
    }
  }
  tokens.push_back({.offset = last_end});
  return tokens;
}

// Lines may end in CR LF or CR.
std::string with_line_feeds(std::string_view text) {
  std::string lines;
  for (std::size_t n = 0; n < text.size(); ++n) {
    if (!text.substr(n).starts_with("\r\n")) lines += text[n] == '\r' ? '\n' : text[n];
  }
  return lines;
}

class FormulaParser {
 public:
  explicit FormulaParser(Formula& formula)
      : formula_(formula), graph_(formula.graph), tokens_(tokens_of(formula.typed)) {}

  void parse() {
    while (next().kind == Kind::name && tokens_[place_ + 1].text == "=") parse_definition();
    if (next().kind == Kind::end) mistake("the formula must end with its output: an expression, or names as in [a, b]");
    if (accept("[")) {
      parse_output_list();
    } else {
      formula_.outputs = {parse_expression()};
      formula_.output_names = {"value"};
    }
    if (next().kind != Kind::end) expect(";", "an operator");
    if (next().kind != Kind::end) mistake("only the last statement is the output; the others must be name = ...;");
  }

 private:
  using Kind = FormulaToken::Kind;
  using Rule = NodeId (FormulaParser::*)();

  const FormulaToken& next() const { return tokens_[place_]; }
  [[noreturn]] void mistake(const std::string& cause) const { formula_.typed.refuse_at(next().offset, cause); }

  bool accept(std::string_view symbol) {
    const bool found = next().kind == Kind::symbol && next().text == symbol;
    if (found) ++place_;
    return found;
  }

  void expect(std::string_view symbol, std::string_view wanted) {
    if (accept(symbol)) return;
    mistake(fmt::format("expected {}{}", wanted, next().text == "=" ? "; to compare, write ==" : ""));
  }

  NodeId nested(Rule rule) {
    if (++nesting_ > kDeepestNesting) mistake(fmt::format("a formula may nest {} deep at most", kDeepestNesting));
    const NodeId id = (this->*rule)();
    --nesting_;
    return id;
  }

  void parse_definition() {
    const std::string_view name = next().text;
    if (name == "pi") mistake("pi is already defined");
    place_ += 2;
    const NodeId value = parse_expression();
    if (defined_.insert_or_assign(name, value).second) formula_.defined.emplace_back(name);
    if (next().kind != Kind::end) expect(";", "an operator, or ; to end the statement");
  }

  void parse_output_list() {
    do {
      if (next().kind != Kind::name) mistake("a list of outputs holds defined names, as in a = 1; b = 2; [a, b]");
      const std::string name(next().text);
      if (!defined_.contains(name)) mistake(name + " is not defined" + suggestion(name, formula_.defined));
      if (name == "i") mistake("i is the column of row numbers; give this output another name");
      if (std::ranges::count(formula_.output_names, name) > 0) mistake(name + " is listed twice");
      if (formula_.outputs.size() == kMostOutputs) mistake(fmt::format("at most {} outputs are allowed", kMostOutputs));
      formula_.outputs.push_back(defined_.at(name));
      formula_.output_names.push_back(name);
      ++place_;
    } while (accept(","));
    expect("]", ", or ]");
  }

  NodeId parse_expression() {
    NodeId left = parse_conjunction();
    while (accept("or")) left = graph_.make(Op::either, left, parse_conjunction());
    return left;
  }

  NodeId parse_conjunction() {
    NodeId left = parse_negation();
    while (accept("and")) left = graph_.make(Op::both, left, parse_negation());
    return left;
  }

  NodeId parse_negation() {
    return accept("not") ? graph_.make(Op::opposite, nested(&FormulaParser::parse_negation)) : parse_comparison();
  }

  bool at_comparison() const {
    const std::string_view text = next().text;
    return text.starts_with('<') || text.starts_with('>') || text == "==" || text == "!=";
  }

  NodeId parse_comparison() {
    NodeId left = parse_sum();
    if (!at_comparison()) return left;
    const std::string_view symbol = tokens_[place_++].text;
    NodeId right = parse_sum();
    if (at_comparison()) mistake("comparisons do not chain; write a < b and b < c");
    if (symbol == "==") return graph_.make(Op::equal, left, right);
    if (symbol == "!=") return graph_.make(Op::not_equal, left, right);
    if (symbol.starts_with('>')) std::swap(left, right);
    return graph_.make(symbol.ends_with('=') ? Op::less_equal : Op::less, left, right);
  }

  NodeId parse_sum() {
    NodeId left = parse_product();
    for (bool plus = false; (plus = accept("+")) || accept("-");) {
      left = graph_.make(plus ? Op::add : Op::subtract, left, parse_product());
    }
    return left;
  }

  NodeId parse_product() {
    NodeId left = parse_signed();
    for (bool times = false; (times = accept("*")) || accept("/");) {
      left = graph_.make(times ? Op::multiply : Op::divide, left, parse_signed());
    }
    return left;
  }

  NodeId parse_signed() {
    if (accept("-")) return graph_.make(Op::negate, nested(&FormulaParser::parse_signed));
    if (accept("+")) return nested(&FormulaParser::parse_signed);
    const NodeId base = parse_operand();
    if (!accept("^") && !accept("**")) return base;
    return graph_.make(Op::pow, base, nested(&FormulaParser::parse_signed));
  }

  NodeId parse_operand() {
    if (accept("(")) {
      const NodeId inside = nested(&FormulaParser::parse_expression);
      expect(")", "an operator or )");
      return inside;
    }
    if (next().kind == Kind::number) return graph_.constant(tokens_[place_++].value);
    if (next().kind != Kind::name) mistake("expected a number, a name or (");
    if (tokens_[place_ + 1].text == "(") return parse_call();

    const FormulaToken& name = tokens_[place_++];
    if (name.text == "pi") {
      formula_.uses_pi = true;
      return graph_.constant(std::numbers::pi);
    }
    if (const auto found = defined_.find(name.text); found != defined_.end()) return found->second;
    const auto [entry, added] = free_.try_emplace(name.text, static_cast<int>(free_.size()));
    if (added) formula_.names.push_back({std::string(name.text), name.offset});
    return graph_.leaf(Op::name, entry->second);
  }

  NodeId parse_call() {
    const FormulaToken& name = next();
    const auto functions = formula_functions();
    const auto function = std::ranges::find(functions, name.text, &MathFunction::name);
    if (function == functions.end()) {
      mistake(fmt::format("there is no function {}{}", name.text, function_suggestion(name.text)));
    }
    place_ += 2;
    NodeIds arguments;
    do {
      arguments.push_back(nested(&FormulaParser::parse_expression));
    } while (accept(","));
    expect(")", "an operator, a comma or )");
    if (std::ssize(arguments) != function->arguments) {
      formula_.typed.refuse_at(name.offset,
                               fmt::format("{} takes {} argument{}, not {}", name.text, function->arguments,
                                           function->arguments == 1 ? "" : "s", arguments.size()));
    }
    arguments.resize(3, kNoNode);
    return graph_.make(function->op, arguments[0], arguments[1], arguments[2]);
  }

  Formula& formula_;
  Graph& graph_;
  std::vector<FormulaToken> tokens_;
  std::size_t place_ = 0;
  int nesting_ = 0;
  std::map<std::string_view, NodeId> defined_;
  std::map<std::string_view, int> free_;
};

}  // namespace

Formula parse_formula(FormulaText typed) {
  if (typed.text.size() > kLongestFormula) {
    refuse("{}: a formula may be {} bytes long at most", typed.origin, kLongestFormula);
  }
  typed.text = with_line_feeds(typed.text);
  Formula formula{.typed = std::move(typed)};
  FormulaParser(formula).parse();
  return formula;
}

}  // namespace everypair::detail
