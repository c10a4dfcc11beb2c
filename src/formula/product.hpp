// A product whose factors are not yet multiplied, so that they can be grouped by what they change with.
#pragma once
#include "everypair/formula/graph.hpp"

namespace everypair::detail {

// A divisor is a factor of its own, its reciprocal, so x / x never cancels and stays NaN at 0.
struct Product {
  double coefficient = 1;
  std::map<NodeId, int> powers;  // all above 0
};

Product product_of_node(const Graph& graph, NodeId id);
Product operator*(Product a, const Product& b);
Product reciprocal_of(Graph& graph, const Product& product);

// Takes out of `a` and `b` the factors that their sum is quicker without.
Product take_common_factors(const Graph& graph, Product& a, Product& b);

bool has_outer_factor(const Graph& graph, const Product& product);
bool is_nonpositive(const Graph& graph, const Product& product);

// The node for the product, with the fewest multiplications in the inner loop.
NodeId node_of(Graph& graph, Product product);

// The same product as one node and a sign.
Product closed(Graph& graph, Product product);

}  // namespace everypair::detail
