// What the rows i and j of a pair receive in each channel of a sum.
#pragma once
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// kNoNode where a row receives nothing.
struct Channel {
  NodeId to_i = kNoNode;
  NodeId to_j = kNoNode;
};

// Starts the program's graph, and adds to what it requires.
std::vector<Channel> channels_of(FormulaProgram& program, const Formula& formula, const PairRequest& request);

// What a pair adds to the total of a channel.
NodeId share_of_total(Graph& graph, Channel channel, const PairRequest& request);

// The gradient of a pair's `share` of a total by each of `inputs`.
std::vector<Channel> gradient_channels(Graph& graph, NodeId share, const std::vector<int>& inputs,
                                       const PairRequest& request);

// The channels of the request's backward pass, from those of the sum, of which the first are the formula's `outputs`.
std::vector<Channel> backward_channels(Graph& graph, std::vector<Channel> channels, std::size_t outputs,
                                       const PairRequest& request);

// f(j, i) for each f(i, j).
NodeIds with_rows_swapped(Graph& graph, const NodeIds& outputs);

inline NodeId negated_node(Graph& graph, NodeId id) { return id == kNoNode ? id : graph.make(Op::negate, id); }

}  // namespace everypair::detail
