// What the command line says about a formula: its text, its arithmetic and its --set values.
#pragma once
#include <map>
#include <string>

#include "everypair/api/call.hpp"
#include "everypair/cli/run.hpp"

namespace everypair::detail {

// --set, --precision and --math, which every command with a formula has.
std::vector<Option> formula_options();

// Refers to `run`.
Call call_of(const Run& run);

// Collective. The argument `option` is the text itself, or @FILE, whose path goes into `call`.
std::string read_formula(const Run& run, const std::string& option, Call& call);

// The same, but the argument may name a built-in.
std::string read_pair_formula(const Run& run, const std::string& option, Call& call);

std::map<std::string, double> settings_of(const Arguments& arguments);
bool wants_fast_math(const Arguments& arguments);

}  // namespace everypair::detail
