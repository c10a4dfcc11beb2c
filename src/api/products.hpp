// Kernel products: binds a sum's weights, and chooses what its functor spells out and what its kernel loops over.
#pragma once
#include "everypair/api/pair_binding.hpp"

namespace everypair::detail {

// The V of `times`.
struct Weights {
  std::string name;            // for messages
  std::vector<Array> columns;  // doubles on the host, or as DeviceColumns::adopt leaves them
};

// Refuses weights that do not go with the request, and makes each an input, named "times:1" and so on.
std::vector<int> bind_weights(const Weights& weights, const SumRequest& request, const Formula& formula, Type real,
                              bool has_queries, PairBinding& binding);

// What the rest of a sum asks of its program.
struct LoopLimits {
  bool spells_out_axes = false;
  bool spells_out_weights = false;
  bool prefers_axes_spelled_out = false;
  bool allows_tensor_cores = false;
  std::size_t fields = 0;
  Reduce reduce = Reduce::sum;
};

// Leaves the axes and the weights to loops where that is quicker or they are too many, and refuses what neither allows.
// `later` are the variables of the sweeps that follow this program's.
void choose_loops(const LoopLimits& limits, const std::vector<Variable>& later, PairRequest& program);

}  // namespace everypair::detail
