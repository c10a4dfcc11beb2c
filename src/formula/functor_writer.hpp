// Writes the C++ of a functor from a lowered graph, and lists in the program what that functor reads.
#pragma once
#include <string>

#include "everypair/formula/program.hpp"

namespace everypair::detail {

class FunctorWriter {
 public:
  // `scaled` is from `scaled_nodes`, for the scaled form of a pair functor.
  FunctorWriter(FormulaProgram& program, Arithmetic arithmetic, const NodeIds& roots, std::vector<bool> scaled = {});

  // An expression for the node as a number, or as a mask, after writing whatever statements it needs.
  std::string number(NodeId id);
  std::string mask(NodeId id);

  void write(const std::string& statement);

  // `constants` are lines for the top of the struct, and `signature` is that of its call operator.
  std::string finish(const std::string& constants, const std::string& signature);

 private:
  void compute(NodeId root);
  std::string expression(NodeId id);
  std::string extreme(const Node& node);
  std::string read(NodeId id);
  std::string computed_number(NodeId id);
  std::string computed_mask(NodeId id);

  FormulaProgram& program_;
  const Graph& graph_;
  Arithmetic arithmetic_;
  std::vector<bool> exact_;  // even in fast math
  std::vector<bool> scaled_;
  std::vector<std::string> names_;
  std::string body_;
};

}  // namespace everypair::detail
