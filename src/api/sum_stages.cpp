// Kernels are had at once, since that is collective. A later sweep's terms wait for the results before it.
#include "everypair/api/sum_stages.hpp"

#include <algorithm>

#include "everypair/api/sum_backward.hpp"

namespace everypair::detail {
namespace {

class SumStage {
 public:
  SumStage(const Call& call, const ReadSum& sum, SumFunction usual, const PairRequest& request, std::size_t inputs)
      : usual_(std::move(usual)), pairs_(sum.valued) {
    if (pairs_) valued_ = pairs_->function(call, sum.function.formula, request, inputs);
  }

  void fill(const LeafValues& values, SumProblem& problem) const {
    usual_.fill(values, problem);
    if (pairs_) pairs_->fill(valued_, values.on_host(), problem);
  }

 private:
  SumFunction usual_;
  std::shared_ptr<const ValuedPairs> pairs_;
  SumFunction valued_;
};

// Two inputs follow the formula's: the results of the first output, and the weights.
auto later_sweep(const Call& call, const ReadSum& sum, const SumProblem& first, bool counts_ties) {
  const auto inputs = static_cast<int>(sum.values.inputs_i.size());
  PairRequest request = sum.program;
  request.kind = KernelKind::sum;
  Backward& backward = request.backward.value();
  backward.results = {inputs};
  backward.counts_ties = counts_ties;
  if (!counts_ties) backward.steps = {{.weights = {inputs + 1}, .variables = sum.gradient.variables}};

  SumProblem problem = first;
  make_backward(problem, counts_ties ? std::vector<std::string>{"ties"} : sum.gradient.fields);
  SumStage stage(call, sum, typed_function(call, sum.function.formula, request, pair_count(problem)), request,
                 inputs + 2);
  return [stage = std::move(stage), problem = std::move(problem), values = sum.values](const Array& results,
                                                                                       const Array& weights) {
    LeafValues known = values;
    const auto filled = std::make_shared<SumProblem>(problem);
    known.inputs_i.insert(known.inputs_i.end(), {results, weights});
    for (const Array& array : {results, weights})
      known.inputs_j.push_back(problem.queries ? Array::scalar(0.0) : array);
    stage.fill(known, *filled);
    return std::shared_ptr<const SumProblem>(filled);
  };
}

}  // namespace

void set_functions(const Call& call, const ReadSum& sum, SumProblem& problem) {
  const SumStage first(call, sum, choose_function(call, sum.function, sum.binding, sum.program, sum.values, problem),
                       sum.program, sum.values.inputs_i.size());
  if (!sum.gradient.fields.empty()) {
    const auto bare = static_cast<int>(std::ranges::count(sum.gradient.variables, true, &Variable::is_shared));
    const auto sweeps = std::make_shared<GradientSweeps>(GradientSweeps{sum.gradient.fields, bare});
    if (problem.options.reduce != Reduce::logsumexp) {
      sweeps->ties = [make = later_sweep(call, sum, problem, true)](const Array& results) {
        return make(results, results);
      };
    }
    sweeps->last = later_sweep(call, sum, problem, false);
    problem.gradient = sweeps;
  }
  if (!call.compile_only) first.fill(sum.values, problem);
}

}  // namespace everypair::detail
