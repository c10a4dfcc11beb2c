// What a front end gives the library beside a request. Nothing here knows of files, flags or Kokkos.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "everypair/core/ranks.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Messages name options as flags; `in_library_words` rewords them.
struct Call {
  Ranks& ranks;
  Type real = Type::f64;  // of the arithmetic and the results

  // Each is called on every rank, or on the root alone.
  std::function<void(const std::string&)> note;
  std::function<void(const std::string&)> warn;

  std::string formula_file{};  // where the formula was read from, if it was not typed
  std::string headers{};       // a folder that may hold `everypair/`, for compiling formulas
  bool compile_only = false;   // put the kernels into the cache, and load none
  int threads = 0;             // that the job will have on this rank; 0 for one a core
  bool lists_pairs = false;    // the job only evaluates listed pairs, which a CPU interprets as quickly

  Arithmetic arithmetic(bool fast_math) const { return {.single = real == Type::f32, .fast = fast_math}; }

  // `option` names a typed formula in messages.
  Formula parse(const std::string& formula, const std::string& option) const {
    return parse_formula({formula, formula_file.empty() ? option : formula_file});
  }
};

// A table before its values are read.
struct TableHeader {
  std::string name;  // for messages
  std::vector<std::string> columns;
  std::function<int(const std::string&)> find;  // the column of that name, or -1
  int id_column = -1;                           // labels the rows
  std::optional<std::string> groups{};          // the column whose equal values leave pairs out
  bool is_grid = false;
};

}  // namespace everypair::detail
