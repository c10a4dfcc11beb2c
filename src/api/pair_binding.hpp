// Binds the names of a pair formula to the columns of one or two tables, to given values and to defaults.
#pragma once
#include <optional>

#include "everypair/api/call.hpp"
#include "everypair/api/requests.hpp"
#include "everypair/formula/builtins.hpp"
#include "everypair/formula/pair_names.hpp"

namespace everypair::detail {

struct PairFunction {
  Formula formula;
  const Builtin* builtin = nullptr;
};

// `text` names a built-in, or is a formula.
PairFunction parse_pair_function(const Call& call, const std::string& text, const std::string& option);

// Where the values of an input come from.
struct InputSource {
  int column = -1;  // -1: `value` stands for every row, unless values are `given`
  double value = 0;
  Array given{};
};

struct PairBinding {
  PairNames names;
  int axes = 0;  // of the position, without padding
  std::vector<InputSource> sources_i;
  std::vector<InputSource> sources_j;
  std::vector<double> parameters;  // the named ones
  std::vector<std::string> unset;  // those that only the request's pair values give; 1 stands in for them

  // The request's `grad`.
  std::vector<int> gradient;
  std::vector<int> parameter_gradient;

  // Of the functor, by its place among the named ones; and back.
  int parameter_number(std::size_t place) const {
    return first_named_parameter(names.dimensions) + static_cast<int>(place);
  }
  const std::string& parameter_name(int number) const { return names.parameters[number - parameter_number(0)]; }

  // That number, or -1.
  int find_parameter(const std::string& name) const;
};

// Row i comes from `queries`, if there are any. Notes what each name was bound to. With `pad`, a position of fewer axes
// is filled up to those of the built-ins.
PairBinding bind_pair(const Call& call, const SumRequest& request, const PairFunction& function,
                      const TableHeader& input, const std::optional<TableHeader>& queries, bool pad);

}  // namespace everypair::detail
