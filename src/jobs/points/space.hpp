// The space that a comparison's points lie in: open, periodic, or the sky.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/jobs/search/searches.hpp"
#include "everypair/kernels/points/pairs.hpp"

namespace everypair::detail {

// Refuses a box or the sky where the points, the metric or the limit do not fit it.
void check_space(const Comparison& comparison);

// Nothing for open space.
State save_space(const Comparison& comparison);
void restore_space(const State& saved, Comparison& comparison);

// With null pointers.
points::Space space_kind(const Comparison& comparison);

// Keeps what the space points to on the device.
class OwnedSpace {
 public:
  OwnedSpace() = default;
  OwnedSpace(const Device& device, const Comparison& comparison);

  const points::Space& view() const { return space_; }

  // The rows as the space's arithmetic takes them. Both lie on the device.
  PointSet place(const Device& device, const PointSet& rows) const;

  // Refuses a declination past a pole. `name` says whose rows these are.
  void check(const Device& device, const PointSet& rows, const char* name) const;

 private:
  points::Space space_;
  Array lengths_;
  Buffer<points::SkewedCell> cell_;
};

}  // namespace everypair::detail
