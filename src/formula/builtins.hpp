// The built-in pair functions: formulas with names and defaults, a few of whose kernels are compiled with the program.
#pragma once
#include <map>

#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Fewer axes are padded with zeros.
inline constexpr int kBuiltinDimensions = 3;

struct Builtin {
  std::string name;
  std::string formula;
  std::vector<std::pair<std::string, double>> defaults;  // of parameters and columns
};

const std::vector<Builtin>& builtins();

// Null where there is none.
const Builtin* find_builtin(std::string_view name);

// One of the few requests that a built-in is made for, which serves `request` as well.
PairRequest as_builtin(PairRequest request);

// Every kernel that is compiled ahead.
std::vector<KernelSource> prebuilt_sources();

}  // namespace everypair::detail
