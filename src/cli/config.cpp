// A key is an option without its dashes, or `input`. Keys stand at the top, or in a table named as the command.
#include "everypair/cli/config.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "everypair/cli/options.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

std::string plain_key(std::string_view name) {
  std::string key(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  for (char& c : key) c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return key == "output" ? "o" : key;
}

class ConfigReader {
 public:
  ConfigReader(const Command& command, std::string path)
      : command_(command), options_(options_of(command)), path_(std::move(path)) {}

  // The values of each option, packed.
  State read() {
    constexpr std::size_t kMostBytes = 4 << 20;
    std::ifstream file(path_, std::ios::binary);
    std::string text(kMostBytes + 1, '\0');
    file.read(text.data(), std::ssize(text));
    if (!file.is_open() || file.bad()) refuse("{}: cannot be read: {}", path_, std::generic_category().message(errno));
    text.resize(file.gcount());
    if (text.size() > kMostBytes) refuse("{}: a config file may hold at most {} bytes", path_, kMostBytes);
    try {
      take(toml::parse(text));
    } catch (const toml::parse_error& error) {
      refuse("{}, line {}: {}", path_, error.source().begin.line, error.description());
    }
    return found_;
  }

 private:
  [[noreturn]] void reject(const toml::node& node, const std::string& cause) const {
    refuse("{}, line {}: {}", path_, node.source().begin.line, cause);
  }

  std::string value_of(const toml::node& node, std::string_view key) const {
    if (const auto* text = node.as_string(); text != nullptr && text->get().find('\0') == std::string::npos) {
      return text->get();
    }
    if (const auto* integer = node.as_integer()) return fmt::to_string(integer->get());
    if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
    reject(node, fmt::format("'{}' needs a text or a number", key));
  }

  std::vector<std::string> values_of(const toml::node& node, const Option& option, std::string_view key) const {
    if (is_flag(option)) {
      if (!node.is_boolean()) reject(node, fmt::format("'{}' needs true or false", key));
      return std::vector<std::string>(node.as_boolean()->get() ? 1 : 0, "true");
    }
    std::vector<std::string> values;
    if (const toml::array* array = node.as_array()) {
      for (const toml::node& item : *array) values.push_back(value_of(item, key));
    } else if (node.is_table() && takes_several(option)) {
      // In the order of the file, which decides how a grid varies.
      std::vector<std::pair<toml::source_position, std::string>> placed;
      for (const auto& [name, item] : *node.as_table()) {
        placed.emplace_back(item.source().begin, fmt::format("{}={}", name.str(), value_of(item, name.str())));
      }
      std::sort(placed.begin(), placed.end());
      for (const auto& [place, value] : placed) values.push_back(value);
    } else {
      values.push_back(value_of(node, key));
    }
    if (values.size() > 1 && !takes_several(option)) return {fmt::to_string(fmt::join(values, ","))};
    return values;
  }

  void take(const toml::table& table) {
    for (const auto& [name, node] : table) {
      const std::string key = plain_key(name.str());
      if (key == command_.name && node.is_table()) {
        take(*node.as_table());
        continue;
      }
      const auto option = std::ranges::find_if(options_, [&](const Option& one) {
        return plain_key(one.name) == key || (key == "input" && is_positional(one));
      });
      if (option == options_.end() || key == "config") {
        reject(node, fmt::format("{} has no option '{}'", command_.name, name.str()));
      }
      if (!found_.emplace(option->name, pack_texts(values_of(node, *option, name.str()))).second) {
        reject(node, fmt::format("'{}' is given more than once", name.str()));
      }
    }
  }

  const Command& command_;
  std::vector<Option> options_;
  std::string path_;
  State found_;
};

}  // namespace

void read_config(const Command& command, Arguments& arguments, Ranks& ranks) {
  const State found = ranks.from_root([&] { return ConfigReader(command, arguments.required("--config")).read(); });
  for (const auto& [name, packed] : found) {
    if (!arguments.has(name) && packed.size() > 0) arguments.set(name, unpack_texts(packed));
  }
}

}  // namespace everypair::detail
