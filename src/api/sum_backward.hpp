// The backward pass of a sum, as automatic differentiation asks for it: by names.
#pragma once
#include "everypair/api/pair_binding.hpp"
#include "everypair/formula/terms.hpp"

namespace everypair::detail {

// Step n, from 1, weighs the field F of the step before it by the values "n:F", and F's total by "n:total:F". Under
// another reduction than the sum, "0:F" is the result of the output F. The fields of a step are its variables.
struct BackwardRequest {
  struct Step {
    std::vector<std::string> variables;  // columns as #3, names in `set`, and the names above
    bool of_table = false;               // with queries, they are of the rows j
  };

  std::vector<Step> steps;  // with none, the sum itself, in the arithmetic that later steps compare with
  bool counts_ties = false;
  std::map<std::string, Array> values;  // a double for each row
  std::map<std::string, double> total_weights;
};

// Adds the weights to the binding. The problem has the sum's fields and options, and gets those of the pass.
Backward bind_backward(const BackwardRequest& request, bool has_queries, PairBinding& binding, SumProblem& problem);

// Makes a problem the sum that gives these fields of a backward pass, each with its total.
void make_backward(SumProblem& problem, std::vector<std::string> fields);

// Exchanges the queries and the table.
void transpose(SumProblem& problem, LeafValues& values);

}  // namespace everypair::detail
