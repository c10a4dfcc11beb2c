// What the programs of rows and of pairs share, and that of rows.
#include "everypair/formula/program.hpp"

#include <fmt/format.h>

#include <array>

#include "everypair/formula/functor_writer.hpp"

namespace everypair::detail {

std::string_view KernelSource::header() const {
  if (kind <= KernelKind::other_reductions) return "everypair/kernels/sum/make_kernel.hpp";
  return kind == KernelKind::strips ? "everypair/kernels/rows/vector_kernel.hpp"
                                    : "everypair/kernels/rows/portable_kernel.hpp";
}

std::string KernelSource::definitions(const std::string& function) const {
  constexpr std::array kMakers{"make_sum_kernel<{}, Loops::sum>", "make_sum_kernel<{}, Loops::others>",
                               "vector_row_kernel<{}>", "portable_eval_kernel<{}>", "portable_top_kernel<{}>"};
  const std::string maker =
      fmt::format(fmt::runtime(kMakers.at(static_cast<std::size_t>(kind))),
                  scaled_functor.empty() ? "Functor" : "WithScaledForm<Functor, scaled::Functor>");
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
          ? fmt::format("EVERYPAIR_SUM_ENTRIES({}Reducer)", kind == KernelKind::sum ? "Sum" : "Max")
          : fmt::format("EVERYPAIR_{}_ENTRY({}Reader)", kind == KernelKind::top ? "TOP" : "EVAL",
                        reads_grid ? "Grid" : "Column");
  return fmt::format("#include \"{}\"\n\nnamespace everypair::detail {{\n{}\n{}\n}}\n", kCudaHeader, functor, entries);
}

NodeIds bound_outputs(Graph& graph, const Formula& formula, const std::vector<Meaning>& meanings) {
  graph = formula.graph;
  return graph.substitute(formula.outputs, [&](NodeId id) {
    if (graph[id].op != Op::name) return id;
    const Meaning meaning = meanings[graph[id].index];
    return meaning.op == Op::sqrt ? graph.make(Op::sqrt, graph.leaf(Op::r2)) : graph.leaf(meaning.op, meaning.index);
  });
}

// In accurate math each operation rounds as it was typed, so scores tie and pass thresholds as they would elsewhere.
FormulaProgram row_program(const Formula& formula, const RowRequest& request) {
  FormulaProgram program{.arithmetic = request.arithmetic};
  Graph& graph = program.graph;
  NodeIds outputs = bound_outputs(graph, formula, request.meanings);
  NodeIds variables;
  variables.reserve(request.gradient.size());
  for (const Meaning meaning : request.gradient) variables.push_back(graph.leaf(meaning.op, meaning.index));
  for (const NodeId derivative : differentiate(graph, outputs[0], variables)) {
    outputs.push_back(derivative == kNoNode ? graph.constant(0) : derivative);
  }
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
