// The tree's traversal on a CPU, with a box or a point to a lane. Bound by mispredicted branches.
#include "everypair/kernels/points/cpu/exact.hpp"
#include "everypair/kernels/points/tree/visitors.hpp"

namespace everypair::detail::points {

void traverse_on_cpu(const Device& device, const TreePass& pass) { traverse_tree<Lanes<double>>(device, pass); }

}  // namespace everypair::detail::points
