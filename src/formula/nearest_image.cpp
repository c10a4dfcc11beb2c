// Each step is odd in the displacement, so both orders of a pair meet the same image.
#include "everypair/formula/nearest_image.hpp"

namespace everypair::detail {
namespace {

// The vectors among the parameters. Zeros stand in for those that a cell with fewer edges lacks.
constexpr int kFirstDual = 0;
constexpr int kFirstEdge = 3;
constexpr int kFirstNeighbour = 6;
constexpr int kCellVectors = kFirstNeighbour + 13;

class SkewedCell {
 public:
  SkewedCell(Graph& graph, int first_parameter) : graph_(graph), first_parameter_(first_parameter) {}

  NodeIds rounded(const NodeIds& d) {
    NodeIds image = d;
    for (int edge = 0; edge < 3; ++edge) {
      const NodeId count = graph_.make(Op::round, inner(d, cell_vector(kFirstDual + edge)));
      const NodeIds along = cell_vector(kFirstEdge + edge);
      for (int axis = 0; axis < 3; ++axis) {
        image[axis] = graph_.make(Op::fma, count, graph_.make(Op::negate, along[axis]), image[axis]);
      }
    }
    return image;
  }

  // Taking the neighbour n from d, or adding it, shortens d's square by 2 |d . n| - n . n.
  NodeIds searched(NodeIds d) {
    const NodeId zero = graph_.constant(0);
    NodeId best = zero;
    NodeId best_along = zero;
    NodeIds shift(3, zero);
    for (int number = kFirstNeighbour; number < kCellVectors; ++number) {
      const NodeIds n = cell_vector(number);
      const NodeId along = inner(d, n);
      const NodeId half_square = graph_.make(Op::multiply, inner(n, n), graph_.constant(0.5));
      const NodeId gain = graph_.make(Op::subtract, graph_.make(Op::abs, along), half_square);
      const NodeId is_better = graph_.make(Op::less, best, gain);
      best = graph_.make(Op::select, is_better, gain, best);
      best_along = graph_.make(Op::select, is_better, along, best_along);
      for (int axis = 0; axis < 3; ++axis) shift[axis] = graph_.make(Op::select, is_better, n[axis], shift[axis]);
    }
    const NodeId is_against = graph_.make(Op::less, best_along, zero);
    const NodeId sign = graph_.make(Op::select, is_against, graph_.constant(1), graph_.constant(-1));
    for (int axis = 0; axis < 3; ++axis) d[axis] = graph_.make(Op::fma, sign, shift[axis], d[axis]);
    return d;
  }

 private:
  NodeIds cell_vector(int number) {
    NodeIds components(3);
    for (int axis = 0; axis < 3; ++axis)
      components[axis] = graph_.leaf(Op::parameter, first_parameter_ + 3 * number + axis);
    return components;
  }

  NodeId inner(const NodeIds& a, const NodeIds& b) {
    NodeId sum = graph_.make(Op::multiply, a[0], b[0]);
    for (int axis = 1; axis < 3; ++axis) sum = graph_.make(Op::fma, a[axis], b[axis], sum);
    return sum;
  }

  Graph& graph_;
  int first_parameter_;
};

}  // namespace

NodeIds displacements_of(Graph& graph, const PairRequest& request) {
  NodeIds displacements;
  for (int axis = 0; axis < request.dimensions; ++axis) {
    const NodeId of_i = graph.leaf(Op::input_i, axis);
    NodeId d = graph.make(Op::subtract, of_i, graph.leaf(Op::input_j, axis));
    if (request.box && request.skew == Skew::none) {
      const NodeId lengths = graph.make(Op::multiply, d, graph.leaf(Op::parameter, box_parameter(axis) + 1));
      const NodeId images = graph.make(Op::round, lengths);
      d = graph.make(Op::fma, images, graph.make(Op::negate, graph.leaf(Op::parameter, box_parameter(axis))), d);
    }
    displacements.push_back(d);
  }
  if (request.skew == Skew::none) return displacements;
  SkewedCell cell(graph, request.cell_parameter);
  displacements = cell.rounded(displacements);
  return request.skew == Skew::searched ? cell.searched(displacements) : displacements;
}

std::vector<double> cell_parameters(const PeriodicBox& box, Skew skew) {
  const PeriodicBox cell = skew == Skew::searched ? box.reduced() : box;
  std::vector<double> parameters;
  const auto add = [&](const std::vector<PeriodicBox::Vector>& vectors, int end) {
    for (const PeriodicBox::Vector& vector : vectors) parameters.insert(parameters.end(), vector.begin(), vector.end());
    parameters.resize(3 * static_cast<std::size_t>(end));
  };
  add(cell.duals(), kFirstEdge);
  add(cell.edges(), kFirstNeighbour);
  add(cell.neighbours(), kCellVectors);
  return parameters;
}

}  // namespace everypair::detail
