// The engine for points of few dimensions, which meets only the pairs that a tree of boxes cannot rule out.
#pragma once
#include "everypair/kernels/engine.hpp"
#include "everypair/kernels/points/loops.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"

namespace everypair::detail::points {

// From the sizes and the metric alone.
bool may_have_tree(const Pairs& pairs);
bool tree_may_pay(const Pairs& pairs, const Reducer& kind, bool is_built);

// From a sample of the pairs: whether the limit leaves out most of them.
bool tree_pays(const Device& device, const Pairs& pairs, const Reducer& kind);

// `tree` may be null.
std::unique_ptr<Engine> make_tree_engine(const Device& device, const Pairs& pairs, const Reducer& kind,
                                         const Loops& loops, std::shared_ptr<const OwnedTree> tree);

}  // namespace everypair::detail::points
