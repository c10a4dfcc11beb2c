// Frames, and the memory for packed rows.
#include "everypair/kernels/points/packing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace everypair::detail::points {
namespace {

// The median's error adds 2.5% to a row's square.
constexpr std::int64_t kFrameSample = 63;

struct GatherSample {
  Side side;
  std::int64_t dimensions;
  std::int64_t size;
  std::uint64_t stride;
  double* sample;  // dimensions x size

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const auto row = static_cast<RowNumber>(n % size * stride % side.rows);
    sample[n] = RowFactors(side, row)(side.element(row * dimensions + n / size));
  }
};

double median_of(std::vector<double> values) {
  std::nth_element(values.begin(), values.begin() + std::ssize(values) / 2, values.end());
  return values[values.size() / 2];
}

}  // namespace

Array sample_rows(const Device& device, const Side& side, std::int64_t dimensions, std::int64_t size) {
  const auto gathered = device.allocate<double>("points::sample", size * dimensions);
  device.for_each("points::gather_sample", gathered.size(),
                  GatherSample{side, dimensions, size, scattering_stride(side.rows), gathered.data()});
  return device.download(gathered.array());
}

OwnedFrame choose_frame(const Device& device, const Pairs& pairs, const Side& side) {
  const std::int64_t size = std::min(side.rows, kFrameSample);
  const Array sample = sample_rows(device, side, pairs.dimensions, size);
  std::vector<double> centre(pairs.dimensions);
  std::vector<double> sizes(size);
  std::vector<double> squares(size);
  for (std::int64_t k = 0; k < pairs.dimensions; ++k) {
    const auto values = sample.as<const double>().subspan(k * size, size);
    if (pairs.metric != Metric::dot) centre[k] = median_of({values.begin(), values.end()});
    for (std::int64_t n = 0; n < size; ++n) {
      sizes[n] = std::max(sizes[n], std::abs(values[n] - centre[k]));
      squares[n] += (values[n] - centre[k]) * (values[n] - centre[k]) / static_cast<double>(pairs.dimensions);
    }
  }
  std::vector<double> crests(size);
  for (std::int64_t n = 0; n < size; ++n) crests[n] = squares[n] > 0 ? sizes[n] / std::sqrt(squares[n]) : 1;
  std::erase(sizes, 0.0);
  const int exponent = sizes.empty() ? 0 : std::ilogb(Frame::kTypicalSize) - std::ilogb(median_of(sizes));
  return {device.upload("points::centre", Array(std::move(centre))), std::ldexp(1.0, std::clamp(exponent, -510, 500)),
          median_of(crests)};
}

PackedSide pack_side(const Device& device, const FilterLoops& loops, const Pairs& pairs, const Side& side,
                     const OwnedFrame& frame, bool as_columns) {
  const std::int64_t rows = padded_rows(side.rows);
  PackedSide packed{frame, device.allocate<std::uint8_t>("points::packed", rows * loops.row_bytes(pairs.dimensions)),
                    device.allocate<float>("points::low", rows), device.allocate<float>("points::high", rows)};
  const RowBounds bounds{pairs.metric,      pairs.dimensions,  frame.scale, loops.rounding(pairs.dimensions),
                         packed.low.data(), packed.high.data()};
  loops.pack(device, {side, frame.view(), bounds, as_columns, packed.rows.data()});
  return packed;
}

std::uint64_t scattering_stride(std::int64_t rows) {
  auto stride = static_cast<std::int64_t>(0.6180339887 * static_cast<double>(rows)) + 1;
  while (std::gcd(stride, rows) != 1) ++stride;
  return stride;
}

}  // namespace everypair::detail::points
