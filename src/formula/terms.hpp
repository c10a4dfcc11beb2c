// Computes, in double precision, the terms that depend on one row or on the parameters alone.
#pragma once
#include "everypair/formula/device_columns.hpp"
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// The values of the leaves, by their index. An input holds a double for each row, or one for all rows.
struct LeafValues {
  std::vector<double> parameters;
  std::vector<Array> inputs_i;  // also those of a formula of one row
  std::vector<Array> inputs_j;
  std::shared_ptr<DeviceColumns> device{};  // where set, inputs may lie there, and as floats

  LeafValues on_host() const;
  ColumnFacts facts_of(const Array& column) const;
};

// A value for each row, or one for all rows, as f32 or f64. It lies on the device where its inputs do, unless the
// device would round it otherwise.
Array evaluate_term(const Graph& graph, NodeId term, const LeafValues& values, Type type);

// The members of the program's functor.
Array functor_of(const FormulaProgram& program, const LeafValues& values, Type type);

bool meets_requirements(const FormulaProgram& program, const LeafValues& values);

}  // namespace everypair::detail
