// A pair formula as the distance of a search or the weight of a histogram, without Kokkos.
#pragma once
#include "everypair/jobs/search/searches.hpp"
#include "everypair/jobs/sum_job.hpp"

namespace everypair::detail {

// Its rows are points that hold the terms of row i, those of row j, and the row's own number, so they are gathered,
// checked for changes and brought to the device as any others.
struct PairFormula {
  SumKernel kernel;
  Array functor;
  State identity;
};

struct DistanceFormula : PairFormula {
  bool is_symmetric = false;
};

struct PairWeight {
  PairFormula formula;
  std::vector<std::string> names;  // of its outputs
  PointSet input;
  std::optional<PointSet> queries{};
};

// The problem has terms in double on the host.
PairWeight weight_of(const SumProblem& problem);

// Gives the comparison its metric, formula and rows. The problem has one output, and terms in double on the host.
void set_distance_formula(const SumProblem& problem, bool is_symmetric, Comparison& comparison);

// f(i, i) for each row of one set, as f64 on the host. It may be NaN.
Array own_distances(const Context& context, const Comparison& comparison);

}  // namespace everypair::detail
