// Reads a formula and its settings.
#include "everypair/cli/formula_input.hpp"

#include <cstring>
#include <fstream>

#include "everypair/core/fail.hpp"
#include "everypair/core/rounding.hpp"
#include "everypair/formula/builtins.hpp"

namespace everypair::detail {

std::vector<Option> formula_options() {
  return {{"--set", "NAME=NUMBER", "Set a parameter, or stand in for a missing column. Repeatable.",
           Option::Kind::repeatable},
          {"--precision", "double|single", "The type of the arithmetic and the results (default double)."},
          {"--math", "accurate|fast", "Fast math gives up a few digits of exp and roots (default accurate)."}};
}

Call call_of(const Run& run) {
  return {.ranks = run.ranks(),
          .real = run.arguments().choice("--precision", {"double", "single"}) == 1 ? Type::f32 : Type::f64,
          .note = [&run](const std::string& message) { run.note(message); },
          .warn = [&run](const std::string& message) { run.warn(message); },
          .compile_only = run.line().compile_only,
          .threads = run.wanted_threads().value_or(0)};
}

std::string read_formula(const Run& run, const std::string& option, Call& call) {
  const std::string& typed = run.arguments().required(option);
  for (const std::string& setting : run.arguments().all("--set")) {
    if (loses_digits(std::string_view(setting).substr(setting.find('=') + 1), Type::f64)) {
      run.warn(fmt::format("--set {} is rounded, as integers past 2^53 are", setting));
    }
  }
  if (!typed.starts_with('@')) return typed;

  const std::string path = typed.substr(1);
  const State read = run.ranks().from_root([&] {
    std::ifstream file(path, std::ios::binary);
    std::string content(kLongestFormula + 1, '\0');
    file.read(content.data(), std::ssize(content));
    if (!file.is_open() || file.bad()) refuse("{}: cannot read the formula: {}", path, std::strerror(errno));
    content.resize(file.gcount());
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (content.starts_with(kByteOrderMark) && file.eof()) content.erase(0, kByteOrderMark.size());
    return State{{"text", Array::text(content)}};
  });
  call.formula_file = path;
  return text(read, "text");
}

std::string read_pair_formula(const Run& run, const std::string& option, Call& call) {
  const std::string& typed = run.arguments().required(option);
  return find_builtin(typed) != nullptr ? typed : read_formula(run, option, call);
}

std::map<std::string, double> settings_of(const Arguments& arguments) {
  std::map<std::string, double> values;
  for (const std::string& setting : arguments.all("--set")) {
    const std::size_t sign = setting.find('=');
    if (sign == 0 || sign == std::string::npos) refuse("--set needs NAME=NUMBER, not '{}'", setting);
    const std::string name = setting.substr(0, sign);
    const double value = parse_number(setting.substr(sign + 1), "--set " + name);
    if (!values.emplace(name, value).second) refuse("--set {} is given twice", name);
  }
  return values;
}

bool wants_fast_math(const Arguments& arguments) { return arguments.choice("--math", {"accurate", "fast"}) == 1; }

}  // namespace everypair::detail
