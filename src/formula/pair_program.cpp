// The program of a pair formula: its channels, regrouped, lowered and written as a functor.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/formula/functor_writer.hpp"
#include "everypair/formula/inner_loop.hpp"
#include "everypair/formula/nearest_image.hpp"
#include "everypair/formula/pair_channels.hpp"
#include "everypair/formula/scaling.hpp"

namespace everypair::detail {
namespace {

bool has_products(const PairRequest& request) {
  return request.loops_over_axes || request.loops_over_weights || request.on_tensor_cores;
}

// Tensor cores have their loops compiled for the sizes.
std::string tensor_constants(FormulaProgram& program, const PairRequest& request, const NodeIds& roots) {
  const NodeId square = program.graph.leaf(Op::input, kSquareInput);
  return fmt::format(
      "  static constexpr int kAxes = {};\n  static constexpr int kWeights = {};\n"
      "  static constexpr bool kReadsSquare = {};\n  static constexpr bool kFastMath = {};\n",
      program.looped_axes, request.loops_over_weights ? request.weights.size() : 0,
      std::ranges::binary_search(program.graph.reachable(roots), square), request.arithmetic.fast);
}

// GCC folds a sign into a fused product only where the negation has one use, so a `repeated` product carries it on the
// other factor.
std::string receiver_arguments(FunctorWriter& writer, const Graph& graph, NodeId id, const std::vector<bool>& needed,
                               bool repeated) {
  const NodeId size = fused_product(graph, id, needed);
  if (size == kNoNode) return writer.number(id);
  const Node product = graph[size];
  std::array factors{writer.number(product.slots[0]), writer.number(product.slots[1])};
  std::string& signed_factor = factors[repeated ? 1 : 0];
  if (size != id) signed_factor = signed_factor.starts_with('-') ? signed_factor.substr(1) : '-' + signed_factor;
  return factors[0] + ", " + factors[1];
}

// Each factor of an exp is in range, but regrouping joins it with others, as in 1e-30 * exp(a_i) or exp(a_i) *
// exp(b_i). Such a term must be 0 or a normal number too.
void require_normal_terms(FormulaProgram& program, bool single) {
  const auto bounds_exponent = [](const Requirement& required) { return std::isfinite(required.most); };
  if (std::ranges::none_of(program.required, bounds_exponent)) return;
  Graph& graph = program.graph;
  const auto is_exp = [&](NodeId id) { return graph[id].op == Op::exp; };
  const double least = single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const double most = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  for (const NodeIds* terms : {&program.parameters, &program.terms_i, &program.terms_j}) {
    for (const NodeId term : *terms) {
      if (is_exp(term) || std::ranges::none_of(graph.reachable({term}), is_exp)) continue;
      const NodeId size = graph.make(Op::abs, term);
      program.required.push_back({graph.make(Op::select, term, size, graph.constant(1)), least, most});
    }
  }
}

// `roots` has what the channels give, in their order, and then the cutoff's condition.
std::string write_functor(FormulaProgram& program, const PairRequest& request, const std::vector<Channel>& channels,
                          const NodeIds& roots, const std::vector<bool>& scaled) {
  Graph& graph = program.graph;
  FunctorWriter writer(program, request.arithmetic, roots, scaled);
  for (int input = 0; has_products(request) && input <= kDotInput; ++input) writer.number(graph.leaf(Op::input, input));
  if (request.cutoff) {
    writer.write(fmt::format("const auto kept = out.only_if({});", writer.mask(roots.back())));
    writer.write("if (!kept.any()) return;");
  }
  const std::vector<bool> needed = needed_by_operations(graph, roots);
  auto root = roots.begin();
  for (std::size_t k = 0; k < channels.size(); ++k) {
    for (const auto& [side, given] : {std::pair{"row", channels[k].to_i}, std::pair{"column", channels[k].to_j}}) {
      program.results.push_back(given == kNoNode ? given : *root++);
      if (given == kNoNode) continue;
      const bool repeated = side == std::string_view("column") && program.results[2 * k] == program.results.back();
      const bool unscaled = !scaled.empty() && !scaled[program.results.back()];
      writer.write(fmt::format("{}.{}({}, {}{});", request.cutoff ? "kept" : "out", side, k,
                               unscaled ? "kScale<T> * " : "",
                               receiver_arguments(writer, graph, program.results.back(), needed, repeated)));
    }
  }

  if (program.terms_i.empty()) program.terms_i.push_back(graph.constant(0));
  if (program.terms_j.empty()) program.terms_j.push_back(graph.constant(0));
  const std::string constants = fmt::format(
      "  static constexpr int kRowTerms = {};\n  static constexpr int kColumnTerms = {};\n"
      "  static constexpr int kChannels = {};\n{}{}",
      program.terms_i.size(), program.terms_j.size(), channels.size(),
      request.to_column == ToColumn::nothing ? "  static constexpr bool kRowsOnly = true;\n" : "",
      request.on_tensor_cores ? tensor_constants(program, request, roots) : "");
  const std::string signature = fmt::format(
      "  template <class T, class Out>\n  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, {}Out out)",
      has_products(request) ? "const T* in, " : "");
  return writer.finish(scaled.empty() ? constants : "", signature);
}

}  // namespace

FormulaProgram pair_program(const Formula& formula, const PairRequest& request) {
  FormulaProgram program{.arithmetic = request.arithmetic};
  if (request.loops_over_axes) program.looped_axes = request.dimensions;
  Graph& graph = program.graph;
  const std::vector<Channel> channels = channels_of(program, formula, request);

  NodeIds roots;
  for (const Channel& channel : channels) roots.insert(roots.end(), {channel.to_i, channel.to_j});
  std::erase(roots, kNoNode);
  if (request.cutoff) {
    const NodeId limit = graph.leaf(Op::parameter, kCutoffParameter);
    roots.push_back(graph.make(Op::opposite, graph.make(Op::less_equal, limit, graph.leaf(Op::r2))));
  }
  const bool fast = request.arithmetic.fast;
  const bool rewrites = !request.arithmetic.as_typed;
  if (rewrites) roots = regroup(graph, roots, fast);
  Lowering lowering{.fuse = rewrites, .fast = fast};
  for (int input = 0; has_products(request) && input <= kDotInput; ++input) graph.leaf(Op::input, input);
  if (request.loops_over_axes) lowering.square = graph.leaf(Op::input, kSquareInput);
  const auto is_displacement = [&](NodeId id) { return graph[id].op == Op::displacement; };
  if (!request.loops_over_axes || std::ranges::any_of(graph.reachable(roots), is_displacement)) {
    lowering.displacements = displacements_of(graph, request);
  }
  roots = lower(graph, roots, lowering);
  if (request.cutoff) program.kept = roots.back();

  std::string scaled_functor;
  if (const std::vector<bool> scaled = scaled_nodes(graph, roots);
      (rewrites || has_products(request)) && !scaled.empty()) {
    FormulaProgram copy = program;
    scaled_functor = "\nnamespace scaled {\n" + write_functor(copy, request, channels, roots, scaled) + "}\n";
  }
  program.rows_only = request.to_column == ToColumn::nothing;
  program.source = {write_functor(program, request, channels, roots, {}), request.kind, false, scaled_functor};
  if (request.cutoff) program.source.loops = PairLoops::cutoff;
  if (has_products(request)) program.source.loops = PairLoops::products;
  if (request.on_tensor_cores) program.source.loops = PairLoops::tensor_products;
  require_normal_terms(program, request.arithmetic.single);
  return program;
}

}  // namespace everypair::detail
