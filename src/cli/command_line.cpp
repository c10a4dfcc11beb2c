// Parses a command's options with CLI11, which no other file includes: it is slow to compile.
#include "everypair/cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cctype>

#include "everypair/cli/config.hpp"
#include "everypair/cli/options.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/build_info.hpp"

namespace everypair::detail {
namespace {

std::string quoted_for_shell(const std::string& word) {
  const auto harmless = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=.,/:@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, harmless)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + '\'';
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

const Command& find_command(const std::string& name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found == commands().end()) refuse("there is no command '{}'; `everypair --help` lists them", name);
  return *found;
}

// Returns false where help was asked for.
bool parse_options(const std::vector<std::string>& words, CommandLine& line) {
  const std::vector<Option> options = options_of(*line.command);
  CLI::App parser;
  parser.allow_extras();
  std::vector<const CLI::Option*> parsed;
  for (const Option& option : options) {
    if (is_flag(option)) {
      parsed.push_back(parser.add_flag(option.name)->disable_flag_override());
      continue;
    }
    CLI::Option* added = parser.add_option(option.name == "-o" ? "-o,--output" : option.name)->take_all();
    if (is_positional(option) && takes_several(option)) added->expected(1, -1)->allow_extra_args();
    parsed.push_back(added);
  }
  try {
    parser.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string_view message = error.what();
    if (message.ends_with("missing")) refuse("{} needs a value", words.back());
    refuse("{}", message);
  } catch (const CLI::ParseError& error) {
    refuse("{}", error.what());
  }
  for (const std::string& word : parser.remaining()) {
    if (word == "--") continue;
    if (!word.starts_with("--kokkos-")) {
      refuse("{1} does not take {0}; `everypair {1} --help` lists what it does", quoted_for_shell(word),
             line.command->name);
    }
    line.kokkos_flags.push_back(word);
  }
  for (std::size_t k = 0; k < options.size(); ++k) {
    const std::vector<std::string>& values = parsed[k]->results();
    if (values.size() > 1 && !takes_several(options[k]) && !is_flag(options[k])) {
      refuse("{} is given more than once", options[k].name);
    }
    if (!values.empty()) line.arguments.set(options[k].name, values);
  }
  return true;
}

}  // namespace

CommandLine parse_command_line(std::vector<std::string> words, Ranks& ranks) {
  CommandLine line{.typed = "everypair"};
  for (const std::string& word : words) line.typed += ' ' + quoted_for_shell(word);
  for (; !words.empty() && words.front().starts_with("--kokkos-"); words.erase(words.begin())) {
    line.kokkos_flags.push_back(words.front());
  }
  if (words.empty()) refuse("a command is required\n\n{}", program_help());
  if (words.front() == "--version") return {.answer = fmt::format("everypair {}\n", kVersion)};
  if (asks_for_help(words.front()) || words.front() == "help") {
    return {.answer = words.size() > 1 ? command_help(find_command(words[1])) : program_help()};
  }
  if (words.front() == "compile" && words.size() > 1 && !asks_for_help(words[1])) {
    line.compile_only = true;
    words.erase(words.begin());
  }

  line.command = &find_command(words.front());
  if (line.compile_only && line.command->restore == nullptr) refuse("{} compiles nothing", words.front());
  words.erase(words.begin());
  if (!parse_options(words, line)) return {.answer = command_help(*line.command)};
  if (line.compile_only && line.arguments.has("--dry-run"))
    refuse("compile writes the cache, so it takes no --dry-run");
  if (line.arguments.has("--config")) read_config(*line.command, line.arguments, ranks);
  return line;
}

}  // namespace everypair::detail
