// The options of one command, as typed or configured, with checked conversions.
#pragma once
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace everypair::detail {

// Options go by their long name, `--skip`; positional arguments by their capitals, `TABLE`. Whatever is wrong is
// refused with a message that names the option.
class Arguments {
 public:
  void set(const std::string& name, std::vector<std::string> values) { values_[name] = std::move(values); }
  bool has(const std::string& name) const { return values_.contains(name); }

  const std::string& required(const std::string& name) const;
  std::optional<std::string> text(const std::string& name) const;

  // Every value of a repeatable option.
  std::vector<std::string> all(const std::string& name) const;

  // The value split at its commas.
  std::vector<std::string> list(const std::string& name) const;

  // Takes 1e6 as well.
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least,
                                      std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;

  // Never NaN.
  std::optional<double> number(const std::string& name) const;

  // The value's place among `choices`.
  std::optional<int> choice(const std::string& name, const std::vector<std::string>& choices) const;

  // Where `name` is given, refuses any of `others`.
  void exclude(const std::string& name, const std::vector<std::string>& others) const;

  // Where `name` is given, asks for one of `others`.
  void need(const std::string& name, const std::vector<std::string>& others) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// `what` names the option in a message.
double parse_number(const std::string& text, const std::string& what);
std::int64_t parse_integer(const std::string& text, const std::string& what);

}  // namespace everypair::detail
