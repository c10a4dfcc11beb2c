// What to compute with a formula: plain structs, which the library checks. Fields bear the command line's names.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "everypair/jobs/sum_job.hpp"
#include "everypair/jobs/top_job.hpp"

namespace everypair {

// For these pairs, the named parameters take these values, one for each pair, in place of the request's.
struct PairValues {
  std::vector<RowPair> pairs;
  std::map<std::string, std::vector<double>> values;
};

struct SumRequest {
  std::string formula;                  // a built-in's name, or a formula in q_i, q_j, r, r2, dx, ...
  std::map<std::string, double> set{};  // parameters, and values that stand in for missing columns
  std::vector<std::string> position{};  // names, patterns or "all"; by default those of x, y and z that exist
  std::vector<double> box{};            // one length, one for each axis (infinity: open), or the vectors a, b and c
  std::optional<double> cutoff{};       // leaves out the pairs with r >= cutoff
  bool forces = false;                  // adds fx, fy, ...: minus the gradient of the total by position
  std::vector<std::string> grad{};      // adds d_a, ...: the gradient by these columns and parameters, or "all" columns
  bool fast_math = false;
  SumOptions options{};
  bool virial = false;  // adds the totals w_xx, w_xy, ...
  PairValues pair_values{};
  std::vector<std::vector<double>> times{};  // the columns of V, for the sums of f(i, j) V[j, k] as value_1, ...
};

struct EvalRequest {
  std::string formula;
  std::map<std::string, double> set{};
  std::vector<std::string> grad{};  // adds d_a, ...: the derivatives by these columns or parameters, or "all"
  bool fast_math = false;
};

struct TopRequest {
  std::string score;  // a column's name, or a formula
  std::map<std::string, double> set{};
  bool fast_math = false;
  TopOptions options{};
};

// One coordinate of a grid, which holds every combination of its ranges. The stop is left out.
struct GridRange {
  std::string name;
  double start = 0;
  double stop = 0;
  double step = 1;
};

}  // namespace everypair
