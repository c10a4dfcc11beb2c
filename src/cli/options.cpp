// Shared options and --help.
#include "everypair/cli/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace everypair::detail {
namespace {

std::vector<Option> shared_options(const Command& command) {
  std::vector<Option> options;
  if (command.restore != nullptr) {
    options = {
        {"-o", "FILE", "Also --output: .h5, .npy, .tsv[.gz] or .csv[.gz] (default: print)."},
        {"--indices", "", "Show row numbers even where the input has ids."},
        {"--short-ids", "", "Cut each id at its first blank."},
        {"--report", "FILE", "Write the pairs, ranks, threads, kernel, seconds and bytes as JSON."},
        {"--dry-run", "", "Check the inputs, and estimate the time, memory and output."},
        {"--repeat", "N", "For benchmarks: compute N times, and report the median times."},
        {"--checkpoint", "FILE", "Save progress here, and resume from it. Needs -o."},
        {"--checkpoint-every", "SECONDS", "How often to save (default 300)."},
        {"--time-limit", "TIME", "Save and stop before 30m, 12h or [D-]H:MM:SS (default: Slurm's)."},
        {"--memory", "SIZE", "The most that a rank may hold, as 8G (default: what is free)."},
        {"--part", "I/N", "Do share I (from 0) of N, into -o FILE.h5, for `merge`."},
    };
  }
  options.insert(options.end(),
                 {{"--threads", "N", "Threads a rank (default: OMP_NUM_THREADS, else the rank's cores)."},
                  {"--config", "FILE", "Read options from TOML; those typed win.", Option::Kind::input},
                  {"--quiet", "", "Print only warnings and errors to standard error."}});
  std::erase_if(options, [&](const Option& shared) {
    return std::ranges::any_of(command.options, [&](const Option& own) { return own.name == shared.name; });
  });
  return options;
}

// A term, and its description wrapped in a column beside it.
std::string help_entry(const std::string& term, const std::string& description, std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  std::string text;
  std::string line = "  " + term + ' ';
  std::istringstream words(description);
  bool first = true;
  for (std::string word; words >> word; first = false) {
    if (first ? line.size() >= indent + 1 : line.size() + 1 + word.size() > kWidth) {
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
      line.clear();
    }
    line.resize(std::max(line.size(), indent), ' ');
    line += ' ' + word;
  }
  return text + line + '\n';
}

// The help lists a command's other options first, and then these under their headings.
const std::vector<std::pair<std::string, std::set<std::string>>> kTopics{
    {"Kind of distance", {"--metric", "--distance", "--sky", "--alpha", "--beta", "--all-sites"}},
    {"Queries", {"--queries", "--query", "--query-header", "--query-columns", "--query-frame"}},
    {"Leaving pairs out",
     {"--skip", "--skip-lower-index", "--skip-same", "--groups", "--query-groups", "--drop", "--only", "--one-based"}},
    {"Reading", {"--format", "--bits", "--column", "--columns", "--id", "--header", "--decimal", "--frame"}},
    {"Writing", {"-o", "--indices", "--short-ids", "--report", "--quiet"}},
    {"Running",
     {"--dry-run", "--repeat", "--checkpoint", "--checkpoint-every", "--time-limit", "--memory", "--part", "--threads",
      "--config", "--portable"}}};

std::string help_entries(const Command& command) {
  constexpr std::size_t kIndent = 29;
  std::string text;
  std::vector<std::string> of_topics(kTopics.size());
  for (const Option& option : options_of(command)) {
    if (option.help.empty()) continue;
    std::size_t topic = 0;
    while (topic < kTopics.size() && !kTopics[topic].second.contains(option.name)) ++topic;
    const bool has_topic = topic < kTopics.size() && command.restore != nullptr;
    (has_topic ? of_topics[topic] : text) += help_entry(option.name + ' ' + option.value, option.help, kIndent);
  }
  for (std::size_t topic = 0; topic < kTopics.size(); ++topic) {
    if (!of_topics[topic].empty()) text += fmt::format("\n{}:\n{}", kTopics[topic].first, of_topics[topic]);
  }
  return text;
}

}  // namespace

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  for (const Option& option : shared_options(command)) options.push_back(option);
  return options;
}

std::string program_help() {
  constexpr std::size_t kIndent = 12;
  std::string text =
      "everypair: exact computation over every pair of N things, without the N x N matrix.\n\n"
      "Usage: everypair COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const Command& command : commands()) text += help_entry(command.name, command.summary, kIndent);
  return text +
         "\n`everypair COMMAND --help` lists a command's options, with an example. --kokkos-* flags go to Kokkos.\n"
         "Exit status: 0 done; 2 bad input or usage; 1 any other failure; 75 stopped early and resumable.\n";
}

std::string command_help(const Command& command) {
  std::string usage;
  for (const Option& option : command.options) {
    if (is_positional(option)) usage += ' ' + option.name + (takes_several(option) ? "..." : "");
  }
  return fmt::format("{}\n\nUsage: everypair {}{} [OPTIONS]\n\n{}\nExample:\n  {}\n", command.summary, command.name,
                     usage, help_entries(command), command.example);
}

}  // namespace everypair::detail
