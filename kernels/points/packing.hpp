// The rounded copies of points that a filter multiplies.
#pragma once
#include "everypair/kernels/points/loops.hpp"

namespace everypair::detail::points {

struct OwnedFrame {
  Array centre;
  double scale = 1;
  double crest = 1;  // a typical row's largest element, over the root of its mean square

  const FilterLoops& suitable(const FilterLoops& unit) const {
    return unit.finer != nullptr && crest > 6 ? *unit.finer : unit;
  }

  Frame view() const { return {centre.data_if<double>(), scale}; }
};

// On the host: each dimension of `size` scattered rows, which for the cosine have the length 1.
Array sample_rows(const Device& device, const Side& side, std::int64_t dimensions, std::int64_t size);

// Centres and scales a sample of the rows, by medians, so that outliers do not move it.
OwnedFrame choose_frame(const Device& device, const Pairs& pairs, const Side& side);

struct PackedSide {
  OwnedFrame frame;
  Buffer<std::uint8_t> rows;
  Buffer<float> low;
  Buffer<float> high;

  static std::int64_t bytes(const FilterLoops& loops, std::int64_t rows, std::int64_t dimensions) {
    return padded_rows(rows) * (loops.row_bytes(dimensions) + 2 * std::int64_t{sizeof(float)});
  }
};

PackedSide pack_side(const Device& device, const FilterLoops& loops, const Pairs& pairs, const Side& side,
                     const OwnedFrame& frame, bool as_columns);

// A stride near the golden section of the rows, with which any run of places is spread evenly over them.
std::uint64_t scattering_stride(std::int64_t rows);

}  // namespace everypair::detail::points
