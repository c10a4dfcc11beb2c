// The coordinates in which a spatial plan bounds the distances of a sum with a cutoff, and whether that plan pays.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/core/periodic_box.hpp"

namespace everypair::detail {

class Device;

// The rows of one set that are not dropped.
struct FramedRows {
  std::int64_t count = 0;
  Array coordinates;                // count x axes doubles, each within one period
  std::vector<std::uint32_t> rows;  // their numbers; empty where none is dropped
};

// The axes are the position's first few, or in a skewed cell the normals of its faces. Where the kernel finds a pair
// within the cutoff, no gap between its rows passes `reach`, nor the sum of the gaps' squares `squared_reach`.
struct SpatialFrame {
  std::vector<double> periods;  // of each axis; infinite where it is open
  double reach = 0;
  double squared_reach = 0;
  FramedRows input;
  std::optional<FramedRows> queries;
  double listed_pairs = 0;  // an estimate
};

struct PositionedRows {
  std::span<const Array> axes;  // each has a value for each row, or one for all
  std::int64_t rows = 0;
  std::span<const std::int64_t> dropped;
};

// Null where every pair had better be visited: for few rows, a cutoff that spares few pairs, or a position that is not
// finite. The input alone decides. With a device, the frame is made there, where axes may lie too.
std::shared_ptr<const SpatialFrame> frame_for_cutoff(double cutoff, const PeriodicBox& box, Type real,
                                                     const PositionedRows& input,
                                                     const std::optional<PositionedRows>& queries,
                                                     const Device* device = nullptr);

}  // namespace everypair::detail
