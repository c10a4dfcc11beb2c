// The outputs for both rows of a pair, and then what the request derives from the first.
#include "everypair/formula/pair_channels.hpp"

#include <algorithm>

namespace everypair::detail {
namespace {

// Takes a copy, so that a symmetric function comes out the same under every mirror.
bool is_symmetric(Graph graph, NodeId output) {
  const NodeIds both = regroup(graph, {output, with_rows_swapped(graph, {output})[0]}, false);
  return both[0] == both[1];
}

std::vector<Channel> weighted(Graph& graph, Channel output, const std::vector<int>& weights) {
  std::vector<Channel> channels;
  channels.reserve(weights.size());
  for (const int weight : weights) {
    const NodeId to_i = graph.make(Op::multiply, output.to_i, graph.leaf(Op::input_j, weight));
    channels.push_back({to_i, graph.make(Op::multiply, output.to_j, graph.leaf(Op::input_i, weight))});
  }
  return channels;
}

// The virial and the derivatives by parameters are totals alone, so both rows receive the same.
void add_derivatives(Graph& graph, std::vector<Channel>& channels, const PairRequest& request) {
  std::vector<int> inputs;
  for (int axis = 0; (request.forces || request.virial) && axis < request.dimensions; ++axis) inputs.push_back(axis);
  const auto axes = static_cast<int>(inputs.size());
  inputs.insert(inputs.end(), request.gradient.begin(), request.gradient.end());
  if (inputs.empty() && request.parameter_gradient.empty()) return;

  const NodeId share = share_of_total(graph, channels.front(), request);
  std::vector<Channel> by_inputs = gradient_channels(graph, share, inputs, request);
  for (int axis = 0; axis < axes; ++axis) {
    for (NodeId* side : {&by_inputs[axis].to_i, &by_inputs[axis].to_j}) *side = negated_node(graph, *side);
  }

  for (int n = 0; request.virial && n < axes * axes; ++n) {
    const NodeId force = by_inputs[n % axes].to_i;
    const NodeId term =
        force == kNoNode ? force : graph.make(Op::multiply, graph.leaf(Op::displacement, n / axes), force);
    channels.push_back({term, term});
  }
  NodeIds parameters;
  for (const int index : request.parameter_gradient) parameters.push_back(graph.leaf(Op::parameter, index));
  if (!parameters.empty()) {
    for (const NodeId derivative : differentiate(graph, share, parameters))
      channels.push_back({derivative, derivative});
  }
  channels.insert(channels.end(), by_inputs.begin() + (request.forces ? 0 : axes), by_inputs.end());
}

}  // namespace

NodeIds with_rows_swapped(Graph& graph, const NodeIds& outputs) {
  return graph.substitute(outputs, [&](NodeId id) {
    const Node leaf = graph[id];
    if (leaf.op == Op::input_i) return graph.leaf(Op::input_j, leaf.index);
    if (leaf.op == Op::input_j) return graph.leaf(Op::input_i, leaf.index);
    // Not a negation, which would hand atan2 a zero of the wrong sign.
    return leaf.op == Op::displacement ? graph.make(Op::subtract, graph.constant(0), id) : id;
  });
}

NodeId share_of_total(Graph& graph, Channel channel, const PairRequest& request) {
  if (request.to_column == ToColumn::nothing || channel.to_i == channel.to_j) return channel.to_i;
  return graph.make(Op::divide, add_nodes(graph, channel.to_i, channel.to_j), graph.constant(2));
}

std::vector<Channel> channels_of(FormulaProgram& program, const Formula& formula, const PairRequest& request) {
  Graph& graph = program.graph;
  const bool rewrites = !request.arithmetic.as_typed;
  std::vector<Meaning> meanings = request.meanings;
  if (request.loops_over_axes)
    std::ranges::replace(meanings, Meaning{Meaning::kDot, request.dimensions}, Meaning{Op::input, kDotInput});
  NodeIds outputs = bound_outputs(graph, formula, meanings);
  if (rewrites) outputs = avoid_roots(graph, outputs);
  if (rewrites && request.factor) outputs = factor_by_row(graph, outputs, request.arithmetic.single, program.required);

  // At a tie, min(a_i, a_j) is symmetric but its derivative is not, so columns get the mean of both orders.
  const bool may_share = outputs.size() == 1 && request.gradient.empty() && !request.backward;
  const bool swaps = request.to_column == ToColumn::swapped && !(may_share && is_symmetric(graph, outputs[0]));
  const NodeIds mirrored = swaps ? with_rows_swapped(graph, outputs) : outputs;
  std::vector<Channel> channels;
  channels.reserve(outputs.size());
  for (std::size_t k = 0; k < outputs.size(); ++k) channels.push_back({outputs[k], mirrored[k]});
  if (!request.weights.empty() && !request.loops_over_weights)
    channels = weighted(graph, channels.front(), request.weights);
  const std::size_t output_count = channels.size();
  add_derivatives(graph, channels, request);
  if (request.to_column == ToColumn::nothing) {
    for (Channel& channel : channels) channel.to_j = kNoNode;
  }
  return request.backward ? backward_channels(graph, std::move(channels), output_count, request) : channels;
}

}  // namespace everypair::detail
