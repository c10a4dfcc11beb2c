// What the programs of rows and of pairs share, and that of rows.
#include "everypair/formula/program.hpp"

#include <fmt/format.h>

#include <array>

#include "everypair/formula/functor_writer.hpp"

namespace everypair::detail {
namespace {

NodeId inner_product(Graph& graph, int axes) {
  NodeId sum = kNoNode;
  for (int axis = 0; axis < axes; ++axis) {
    const NodeId of_i = graph.leaf(Op::input_i, axis);
    sum = add_nodes(graph, sum, graph.make(Op::multiply, of_i, graph.leaf(Op::input_j, axis)));
  }
  return sum == kNoNode ? graph.constant(0) : sum;
}

NodeIds derivatives_of(Graph& graph, NodeId output, const std::vector<Meaning>& by) {
  NodeIds variables;
  variables.reserve(by.size());
  for (const Meaning meaning : by) variables.push_back(graph.leaf(meaning.op, meaning.index));
  NodeIds derivatives = differentiate(graph, output, variables);
  for (NodeId& derivative : derivatives) {
    if (derivative == kNoNode) derivative = graph.constant(0);
  }
  return derivatives;
}

NodeIds pulled_back(Graph& graph, const NodeIds& results, const Pullback& step) {
  NodeId sum = kNoNode;
  for (std::size_t k = 0; k < results.size(); ++k) {
    const std::optional<int> weight = step.weights[k];
    if (weight) sum = add_nodes(graph, sum, graph.make(Op::multiply, graph.leaf(Op::input, *weight), results[k]));
  }
  std::vector<Meaning> by;
  by.reserve(step.variables.size());
  for (const Variable& variable : step.variables) by.push_back(variable.meaning);
  return derivatives_of(graph, sum == kNoNode ? graph.constant(0) : sum, by);
}

}  // namespace

std::string_view KernelSource::header() const {
  if (loops >= PairLoops::products) return "everypair/kernels/sum/product_kernel.hpp";
  if (kind <= KernelKind::other_reductions) return "everypair/kernels/sum/make_kernel.hpp";
  return kind == KernelKind::strips ? "everypair/kernels/rows/vector_kernel.hpp"
                                    : "everypair/kernels/rows/portable_kernel.hpp";
}

std::string KernelSource::definitions(const std::string& function) const {
  constexpr std::array kMakers{"make_{1}_kernel<{0}, Loops::sum>", "make_{1}_kernel<{0}, Loops::others>",
                               "vector_row_kernel<{0}>", "portable_eval_kernel<{0}>", "portable_top_kernel<{0}>"};
  const std::string maker =
      fmt::format(fmt::runtime(kMakers.at(static_cast<std::size_t>(kind))),
                  scaled_functor.empty() ? "Functor" : "WithScaledForm<Functor, scaled::Functor>",
                  std::array{"sum", "cutoff", "product", "product"}.at(static_cast<std::size_t>(loops)));
  return fmt::format("namespace {{\n\n{}{}\n}}\n\n{}(void* kernel) {{ *static_cast<{}*>(kernel) = {}(); }}\n", functor,
                     scaled_functor, function, kind <= KernelKind::other_reductions ? "SumKernel" : "RowKernel", maker);
}

std::string KernelSource::text() const {
  return fmt::format(
      "#include \"everypair/kernels/math/functions.hpp\"\n#include \"{}\"\n\nnamespace everypair::detail {{\n{}\n}}\n",
      header(), definitions("extern \"C\" void everypair_kernel"));
}

std::string KernelSource::cuda_text() const {
  const std::string entries =
      kind <= KernelKind::other_reductions
          ? fmt::format("EVERYPAIR_{}_ENTRIES({}Reducer)",
                        std::array{"SUM", "CUTOFF", "PRODUCT", "TENSOR"}.at(static_cast<std::size_t>(loops)),
                        kind == KernelKind::sum ? "Sum" : "Max")
          : fmt::format("EVERYPAIR_{}_ENTRY({}Reader)", kind == KernelKind::top ? "TOP" : "EVAL",
                        reads_grid ? "Grid" : "Column");
  const bool is_short = kind == KernelKind::sum && loops == PairLoops::tensor_products;
  return fmt::format("{}#include \"{}\"\n\nnamespace everypair::detail {{\n{}\n{}\n}}\n",
                     is_short ? "#define EVERYPAIR_SHORT_PRODUCTS\n" : "", kCudaHeader, functor, entries);
}

NodeIds bound_outputs(Graph& graph, const Formula& formula, const std::vector<Meaning>& meanings) {
  graph = formula.graph;
  return graph.substitute(formula.outputs, [&](NodeId id) {
    if (graph[id].op != Op::name) return id;
    const Meaning meaning = meanings[graph[id].index];
    if (meaning.op == Meaning::kDot) return inner_product(graph, meaning.index);
    return meaning.op == Op::sqrt ? graph.make(Op::sqrt, graph.leaf(Op::r2)) : graph.leaf(meaning.op, meaning.index);
  });
}

// In accurate math each operation rounds as it was typed, so scores tie and pass thresholds as they would elsewhere.
FormulaProgram row_program(const Formula& formula, const RowRequest& request) {
  FormulaProgram program{.arithmetic = request.arithmetic};
  Graph& graph = program.graph;
  NodeIds outputs = bound_outputs(graph, formula, request.meanings);
  for (const NodeId derivative : derivatives_of(graph, outputs[0], request.gradient)) outputs.push_back(derivative);
  for (const Pullback& step : request.pullbacks) outputs = pulled_back(graph, outputs, step);
  const bool fast = request.arithmetic.fast;
  if (fast) outputs = regroup(graph, outputs, fast);
  outputs = lower(graph, outputs, {.fuse = fast, .fast = fast});
  program.results = outputs;

  FunctorWriter writer(program, request.arithmetic, outputs);
  for (const int input : request.first_inputs) writer.number(graph.leaf(Op::input, input));
  for (std::size_t k = 0; k < outputs.size(); ++k)
    writer.write(fmt::format("out[{}] = {};", k, writer.number(outputs[k])));
  const std::string constants =
      fmt::format("  static constexpr int kInputs = {};\n  static constexpr int kOutputs = {};\n",
                  program.inputs.size(), outputs.size());
  const std::string signature = "  template <class T>\n  EVERYPAIR_FUNCTION void operator()(const T* in, T* out)";
  program.source = {writer.finish(constants, signature), request.kind, request.reads_grid};
  return program;
}

}  // namespace everypair::detail
