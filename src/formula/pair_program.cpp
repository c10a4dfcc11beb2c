// The program of a pair formula: what rows i and j receive in each channel.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/formula/functor_writer.hpp"
#include "everypair/formula/inner_loop.hpp"
#include "everypair/formula/program.hpp"
#include "everypair/formula/scaling.hpp"

namespace everypair::detail {
namespace {

// kNoNode where a row receives nothing.
struct Channel {
  NodeId to_i = kNoNode;
  NodeId to_j = kNoNode;
};

NodeIds with_rows_swapped(Graph& graph, const NodeIds& outputs) {
  return graph.substitute(outputs, [&](NodeId id) {
    const Node leaf = graph[id];
    if (leaf.op == Op::input_i) return graph.leaf(Op::input_j, leaf.index);
    if (leaf.op == Op::input_j) return graph.leaf(Op::input_i, leaf.index);
    // Not a negation, which would hand atan2 a zero of the wrong sign.
    return leaf.op == Op::displacement ? graph.make(Op::subtract, graph.constant(0), id) : id;
  });
}

// Takes a copy, so that a symmetric function comes out the same under every mirror.
bool is_symmetric(Graph graph, NodeId output) {
  const NodeIds both = regroup(graph, {output, with_rows_swapped(graph, {output})[0]}, false);
  return both[0] == both[1];
}

// Where r is 0, its derivative is 0. That takes a selection, unless no root of r2 is taken or the value is lost anyway.
bool needs_guard_at_zero(const Graph& graph, NodeId output) {
  enum class AtZero : std::uint8_t { unknown, zero, not_finite };
  std::vector<AtZero> values(graph.size(), AtZero::unknown);
  bool has_root = false;
  for (const NodeId id : graph.reachable({output})) {
    const Node node = graph[id];
    if (node.op == Op::r2) values[id] = AtZero::zero;
    if (is_leaf(node.op)) continue;
    const AtZero a = values[node.slots[0]];
    const AtZero b = node.slots[1] == kNoNode ? AtZero::unknown : values[node.slots[1]];
    const double exponent = node.op == Op::pow ? graph[node.slots[1]].value : 0;
    const bool root = node.op == Op::sqrt || node.op == Op::cbrt;
    has_root |= a == AtZero::zero && (root || (node.op == Op::pow && !graph.whole_exponent(id)));

    const bool arithmetic = node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply;
    const bool inverts_zero =
        (a == AtZero::zero && (node.op == Op::rsqrt || exponent < 0)) || (b == AtZero::zero && node.op == Op::divide);
    if (inverts_zero || (arithmetic && (a == AtZero::not_finite || b == AtZero::not_finite))) {
      values[id] = AtZero::not_finite;
    } else if (node.op == Op::negate || root || node.op == Op::divide || exponent > 0) {
      // A zero here may be NaN instead, whose inverse is no more finite.
      values[id] = a;
    } else if (node.op == Op::multiply && (a == AtZero::zero || b == AtZero::zero)) {
      values[id] = AtZero::zero;
    }
  }
  return has_root && values[output] != AtZero::not_finite;
}

// r, and its softened forms such as sqrt(r2 + eps^2).
NodeIds lengths_in(const Graph& graph, NodeId output) {
  NodeIds lengths = graph.reachable({output});
  std::erase_if(lengths, [&](NodeId id) {
    if (graph[id].op != Op::sqrt) return true;
    const Node square = graph[graph[id].slots[0]];
    const auto is_softened = [&](int slot) {
      return graph[square.slots[slot]].op == Op::r2 && graph[square.slots[1 - slot]].stage == Stage::uniform;
    };
    return square.op != Op::r2 && !(square.op == Op::add && (is_softened(0) || is_softened(1)));
  });
  return lengths;
}

// The gradient of `total` by each of `inputs`. All axes share the derivative by r2. That is a force over a length, and
// may leave the range where the force does not; so a formula as typed takes the derivative by r, times dx / r.
std::vector<Channel> gradient_channels(Graph& graph, NodeId total, const std::vector<int>& inputs,
                                       const PairRequest& request) {
  NodeIds variables;
  for (const int input : inputs) {
    for (const Op op : {Op::input_i, Op::input_j, Op::displacement}) variables.push_back(graph.leaf(op, input));
  }
  const NodeIds lengths = request.arithmetic.as_typed ? lengths_in(graph, total) : NodeIds{};
  variables.insert(variables.end(), lengths.begin(), lengths.end());
  const NodeId r2 = graph.leaf(Op::r2);
  variables.push_back(r2);
  const NodeIds derivatives = differentiate(graph, total, variables);

  NodeId radial = derivatives.back();

  if (radial != kNoNode && needs_guard_at_zero(graph, total)) {
    const NodeId zero = graph.constant(0);
    radial = graph.make(Op::select, graph.make(Op::equal, r2, zero), zero, radial);
  }
  const auto plus = [&](NodeId a, NodeId b) { return a == kNoNode ? b : b == kNoNode ? a : graph.make(Op::add, a, b); };

  std::vector<Channel> channels;
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    NodeId along = derivatives[3 * n + 2];
    const bool is_axis = inputs[n] < request.dimensions;
    if (is_axis && radial != kNoNode) along = plus(along, graph.make(Op::multiply, radial, variables[3 * n + 2]));
    for (std::size_t k = 0; is_axis && k < lengths.size(); ++k) {
      const NodeId by_length = derivatives[3 * inputs.size() + k];
      if (by_length == kNoNode) continue;
      const NodeId share =
          graph.make(Op::multiply, by_length, graph.make(Op::divide, variables[3 * n + 2], lengths[k]));
      along = plus(along, graph.make(Op::select, lengths[k], share, graph.constant(0)));
    }
    const NodeId to_i = plus(derivatives[3 * n], along);
    channels.push_back({to_i, plus(derivatives[3 * n + 1], along == kNoNode ? along : graph.make(Op::negate, along))});
  }
  return channels;
}

std::vector<Channel> channels_of(FormulaProgram& program, const Formula& formula, const PairRequest& request) {
  Graph& graph = program.graph;
  const bool rewrites = !request.arithmetic.as_typed;
  NodeIds outputs = bound_outputs(graph, formula, request.meanings);
  if (rewrites) outputs = avoid_roots(graph, outputs);
  if (rewrites && request.factor) outputs = factor_by_row(graph, outputs, request.arithmetic.single, program.required);

  // At a tie, min(a_i, a_j) is symmetric but its derivative is not, so columns get the mean of both orders.
  const bool swaps = request.to_column == ToColumn::swapped &&
                     !(outputs.size() == 1 && request.gradient.empty() && is_symmetric(graph, outputs[0]));
  const NodeIds mirrored = swaps ? with_rows_swapped(graph, outputs) : outputs;
  std::vector<Channel> channels;
  channels.reserve(outputs.size());
  for (std::size_t k = 0; k < outputs.size(); ++k) channels.push_back({outputs[k], mirrored[k]});

  std::vector<int> inputs;
  for (int axis = 0; request.forces && axis < request.dimensions; ++axis) inputs.push_back(axis);
  const std::size_t forces = inputs.size();
  inputs.insert(inputs.end(), request.gradient.begin(), request.gradient.end());
  if (!inputs.empty()) {
    NodeId total = outputs[0];
    if (mirrored[0] != total)
      total = graph.make(Op::divide, graph.make(Op::add, total, mirrored[0]), graph.constant(2));
    for (Channel channel : gradient_channels(graph, total, inputs, request)) {
      for (NodeId* side : {&channel.to_i, &channel.to_j}) {
        if (channels.size() <= forces && *side != kNoNode) *side = graph.make(Op::negate, *side);
      }
      channels.push_back(channel);
    }
  }
  if (request.to_column == ToColumn::nothing) {
    for (Channel& channel : channels) channel.to_j = kNoNode;
  }
  return channels;
}

NodeIds displacements_of(Graph& graph, const PairRequest& request) {
  NodeIds displacements;
  for (int axis = 0; axis < request.dimensions; ++axis) {
    const NodeId of_i = graph.leaf(Op::input_i, axis);
    NodeId d = graph.make(Op::subtract, of_i, graph.leaf(Op::input_j, axis));
    if (request.box) {
      const NodeId lengths = graph.make(Op::multiply, d, graph.leaf(Op::parameter, box_parameter(axis) + 1));
      const NodeId images = graph.make(Op::round, lengths);
      d = graph.make(Op::fma, images, graph.make(Op::negate, graph.leaf(Op::parameter, box_parameter(axis))), d);
    }
    displacements.push_back(d);
  }
  return displacements;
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
      "  static constexpr int kChannels = {};\n{}",
      program.terms_i.size(), program.terms_j.size(), channels.size(),
      request.to_column == ToColumn::nothing ? "  static constexpr bool kRowsOnly = true;\n" : "");
  const std::string signature =
      "  template <class T, class Out>\n  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out)";
  return writer.finish(scaled.empty() ? constants : "", signature);
}

}  // namespace

FormulaProgram pair_program(const Formula& formula, const PairRequest& request) {
  FormulaProgram program{.arithmetic = request.arithmetic};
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
  roots = lower(graph, roots, {.fuse = rewrites, .fast = fast, .displacements = displacements_of(graph, request)});
  if (request.cutoff) program.kept = roots.back();

  std::string scaled_functor;
  if (const std::vector<bool> scaled = scaled_nodes(graph, roots); rewrites && !scaled.empty()) {
    FormulaProgram copy = program;
    scaled_functor = "\nnamespace scaled {\n" + write_functor(copy, request, channels, roots, scaled) + "}\n";
  }
  program.rows_only = request.to_column == ToColumn::nothing;
  program.source = {write_functor(program, request, channels, roots, {}), request.kind, false, scaled_functor};
  require_normal_terms(program, request.arithmetic.single);
  return program;
}

}  // namespace everypair::detail
