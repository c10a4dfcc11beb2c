// What the searches ask of points.
#pragma once
#include "everypair/jobs/search/source.hpp"

namespace everypair::detail {

void check_point_metric(const Comparison& comparison);
Scoring point_scoring(const Comparison& comparison);
std::unique_ptr<PairSource> make_point_source(const Device& device, const Comparison& comparison, const Reducer& kind);
std::unique_ptr<PairSource> make_formula_source(const Device& device, const Comparison& comparison);
std::shared_ptr<const PreparedInput> prepare_points(const Device& device, const Comparison& comparison);
Array own_point_similarities(const Comparison& comparison);

// Of a comparison that has a weight, and the far edge as its limit.
std::unique_ptr<Job> make_weighted_histogram_job(const Device& device, const Comparison& comparison,
                                                 const Array& edges);
std::unique_ptr<Fold> restore_weighted_histogram(const State& recipe);

// The limit as a distance or similarity.
std::optional<double> point_limit(const Comparison& comparison);

// `numbers` lies on the device, as the result does.
PointSet gather_points(const Device& device, const PointSet& all, const Array& numbers);

Array points_identity(const Device& device, const PointSet& set);

// The rows, their space and the limit.
State save_point_comparison(const Device& device, const Comparison& comparison);
Comparison restore_point_comparison(const State& saved);

}  // namespace everypair::detail
