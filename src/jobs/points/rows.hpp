// Points on the device, checked and measured.
#pragma once
#include "everypair/core/point_set.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/jobs/points/space.hpp"

namespace everypair::detail {

class PointRows {
 public:
  PointRows() = default;
  PointRows(const Device& device, PointSet set);

  const PointSet& set() const { return set_; }

  // As kernels take the rows.
  points::Side side() const;

  // Refuses values that are not finite, or too large for the metric, and returns the size of the largest. `name` says
  // whose rows these are.
  double check(const Device& device, Metric metric, const char* name) const;

  // For the cosine.
  void measure(const Device& device);

  // For a space that is not open.
  void place(const Device& device, const OwnedSpace& space) { placed_ = space.place(device, set_); }

 private:
  PointSet set_;
  std::optional<PointSet> placed_;
  Buffer<double> scales_;
  Buffer<double> squares_;
};

// Refuses points whose squares all underflow.
void check_largest(double largest);

inline points::Side side_of(const PointSet& set) { return {set.rows, set.values.type(), set.values.data()}; }

}  // namespace everypair::detail
