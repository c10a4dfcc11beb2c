// A box and a cutoff reach the kernel as parameters, so one kernel serves any of their values.
#include "everypair/api/sum_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/core/fail.hpp"
#include "everypair/formula/nearest_image.hpp"
#include "everypair/plan/spatial_frame.hpp"

namespace everypair::detail {
namespace {

// So that r2 decides exactly as r >= cutoff would.
template <class Real>
double least_square_left_out(double typed_cutoff) {
  const Real cutoff = std::max(static_cast<Real>(typed_cutoff), std::numeric_limits<Real>::denorm_min());
  Real square = cutoff * cutoff;
  while (square > 0 && std::sqrt(std::nextafter(square, Real{0})) >= cutoff) square = std::nextafter(square, Real{0});
  while (std::sqrt(square) < cutoff) square = std::nextafter(square, std::numeric_limits<Real>::infinity());
  return square;
}

}  // namespace

PeriodicBox checked_box(const SumRequest& request, const SumInput& input, const PairBinding& binding) {
  const std::optional<double> cutoff = request.cutoff;
  if (cutoff && !(*cutoff > 0)) refuse("--cutoff must be above 0, not {}", *cutoff);
  if (request.box.empty() && !input.cell) return {};
  if (!cutoff && !request.virial && !binding.names.uses_geometry()) {
    refuse("--box would change nothing: the formula uses none of r, r2, dx, ...");
  }
  PeriodicBox box = input.cell ? input.cell(std::span(binding.names.inputs).first(binding.axes))
                               : PeriodicBox(request.box, binding.axes);
  if (cutoff) box.require_within_half("--cutoff", *cutoff);
  return box;
}

std::vector<double> all_parameters(const Call& call, std::optional<double> cutoff, const PeriodicBox& box,
                                   const PairBinding& binding, Skew skew) {
  std::vector<double> parameters(binding.parameter_number(0), 0);
  const auto square_of = call.real == Type::f32 ? least_square_left_out<float> : least_square_left_out<double>;
  parameters[kCutoffParameter] = cutoff ? square_of(*cutoff) : std::numeric_limits<double>::quiet_NaN();
  for (int axis = 0; axis < std::min<std::int64_t>(binding.axes, std::ssize(box.lengths())); ++axis) {
    const double length = box.lengths()[axis];
    if (std::isinf(length)) continue;
    parameters[box_parameter(axis)] = length;
    parameters[box_parameter(axis) + 1] = 1 / length;
  }
  parameters.insert(parameters.end(), binding.parameters.begin(), binding.parameters.end());
  if (skew == Skew::none) return parameters;
  const std::vector<double> cell = cell_parameters(box, skew);
  parameters.insert(parameters.end(), cell.begin(), cell.end());
  return parameters;
}

std::shared_ptr<const SpatialFrame> frame_of(const Call& call, double cutoff, const PeriodicBox& box, int axes,
                                             const LeafValues& values, const SumProblem& problem) {
  const PositionedRows input{std::span(values.inputs_j).first(axes), problem.rows, problem.options.drop};
  std::optional<PositionedRows> queries;
  if (problem.queries) queries = {std::span(values.inputs_i).first(axes), *problem.queries, problem.dropped_queries};
  return frame_for_cutoff(cutoff, box, call.real, input, queries, values.device ? &values.device->device() : nullptr);
}

}  // namespace everypair::detail
