// A formula as it was typed, and the graph that it describes.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "everypair/formula/graph.hpp"

namespace everypair::detail {

inline constexpr std::size_t kLongestFormula = 65536;  // bytes
inline constexpr int kDeepestNesting = 200;
inline constexpr std::size_t kMostOutputs = 256;

struct FormulaText {
  std::string text;
  std::string origin;  // the option or file that it came from

  // Shows the line with a caret under the byte at `offset`.
  [[noreturn]] void refuse_at(std::size_t offset, const std::string& cause) const;
};

// A name that the formula uses but does not define.
struct FreeName {
  std::string text;
  std::size_t offset = 0;  // of its first use
};

struct Formula {
  FormulaText typed;
  Graph graph;
  std::vector<FreeName> names;  // by the index of their leaves
  NodeIds outputs;
  std::vector<std::string> output_names;
  std::vector<std::string> defined;
  bool uses_pi = false;
};

Formula parse_formula(FormulaText typed);

// "; did you mean NAME?" for the known name of which this is a misspelling; else empty.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

// The same for a function, which may also go by another name elsewhere.
std::string function_suggestion(std::string_view name);

}  // namespace everypair::detail
