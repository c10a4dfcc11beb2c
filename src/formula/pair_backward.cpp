// The backward pass of a sum is another sum: the gradient of what each pair adds to a weighted sum of the results. So
// its own backward pass is one too.
#include "everypair/formula/pair_channels.hpp"

namespace everypair::detail {
namespace {

class BackwardPass {
 public:
  BackwardPass(Graph& graph, std::vector<Channel> channels, const PairRequest& request)
      : graph_(graph), request_(request), channels_(std::move(channels)) {
    note_shares();
  }

  void negate_columns(std::size_t outputs) {
    for (std::size_t k = 0; k < outputs; ++k) channels_[k].to_j = negated_node(graph_, channels_[k].to_j);
  }

  // While its results stay as they are, another reduction has the derivatives of the sum of these terms.
  void linearise(const Backward& backward) {
    const auto term = [&](NodeId value, Op side, int input) {
      if (value == kNoNode) return value;
      const NodeId result = graph_.leaf(side, input);
      if (backward.reduce == Reduce::logsumexp) return graph_.make(Op::exp, graph_.make(Op::subtract, value, result));
      const NodeId attains = graph_.make(Op::equal, value, result);
      return backward.counts_ties ? attains : graph_.make(Op::select, attains, value, graph_.constant(0));
    };
    for (std::size_t k = 0; k < backward.results.size(); ++k) {
      channels_[k].to_i = term(channels_[k].to_i, Op::input_i, backward.results[k]);
      channels_[k].to_j = term(channels_[k].to_j, Op::input_j, backward.results[k]);
    }
  }

  void pull_back(const Pullback& step) {
    const NodeId sum = weighted_sum(step);
    std::vector<int> inputs;
    NodeIds parameters;
    for (const Variable& variable : step.variables) {
      if (variable.meaning.op != Op::parameter) inputs.push_back(variable.meaning.index);
      if (variable.meaning.op == Op::parameter)
        parameters.push_back(graph_.leaf(Op::parameter, variable.meaning.index));
    }
    const std::vector<Channel> by_inputs = gradient_channels(graph_, sum, inputs, request_);
    const NodeIds by_parameters = differentiate(graph_, sum, parameters);

    auto next_input = by_inputs.begin();
    auto next_parameter = by_parameters.begin();
    channels_.clear();
    for (const Variable& variable : step.variables) {
      const Channel both = variable.meaning.op == Op::parameter ? Channel{*next_parameter++} : *next_input++;
      channels_.push_back(channel_of(variable, both));
    }
    note_shares();
  }

  void transpose() {
    for (Channel& channel : channels_) {
      channel = {channel.to_j == kNoNode ? kNoNode : with_rows_swapped(graph_, {channel.to_j})[0]};
    }
  }

  const std::vector<Channel>& channels() const { return channels_; }

 private:
  bool is_one_set() const { return request_.to_column != ToColumn::nothing; }

  void note_shares() {
    shares_.clear();
    for (const Channel channel : channels_) shares_.push_back(share_of_total(graph_, channel, request_));
  }

  NodeId weighted_sum(const Pullback& step) {
    NodeId sum = kNoNode;
    const auto add = [&](NodeId term, Op op, std::optional<int> weight) {
      if (term == kNoNode || !weight) return;
      sum = add_nodes(graph_, sum, graph_.make(Op::multiply, graph_.leaf(op, *weight), term));
    };
    for (std::size_t k = 0; k < step.weights.size(); ++k) {
      add(channels_[k].to_i, Op::input_i, step.weights[k]);
      add(channels_[k].to_j, Op::input_j, step.weights[k]);
    }
    for (std::size_t k = 0; k < step.total_weights.size(); ++k) add(shares_[k], Op::parameter, step.total_weights[k]);
    return sum == kNoNode ? graph_.constant(0) : sum;
  }

  Channel channel_of(const Variable& variable, Channel both) {
    Channel channel{variable.of_i ? both.to_i : kNoNode, variable.of_j ? both.to_j : kNoNode};
    if (variable.is_shared) {
      channel.to_i = add_nodes(graph_, channel.to_i, channel.to_j);
      channel.to_j = is_one_set() ? channel.to_i : kNoNode;
    }
    if (variable.negated) channel = {negated_node(graph_, channel.to_i), negated_node(graph_, channel.to_j)};
    return channel;
  }

  Graph& graph_;
  const PairRequest& request_;
  std::vector<Channel> channels_;
  NodeIds shares_;  // what a pair adds to the total of each channel
};

}  // namespace

std::vector<Channel> backward_channels(Graph& graph, std::vector<Channel> channels, std::size_t outputs,
                                       const PairRequest& request) {
  const Backward& backward = request.backward.value();
  if (backward.steps.empty() && !backward.counts_ties) return channels;
  BackwardPass pass(graph, std::move(channels), request);
  if (backward.negates_columns) pass.negate_columns(outputs);
  pass.linearise(backward);
  for (const Pullback& step : backward.steps) pass.pull_back(step);
  if (backward.transposed) pass.transpose();
  return pass.channels();
}

}  // namespace everypair::detail
