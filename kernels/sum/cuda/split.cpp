// Positions are centred, which leaves r2 as it is and lets less of it cancel, unless the formula reads `dot`.
#include "everypair/kernels/sum/cuda/split.hpp"

#include <cuda_fp16.h>

#include <cfloat>

#include "everypair/kernels/sum/cuda/operands.hpp"

namespace everypair::detail {
namespace {

template <class Real>
struct Positions {
  const Real* packed;
  int axes;
  const Real* centre;

  __device__ Real given(std::int64_t row, int axis) const {
    constexpr TermLayout kLayout = kPacketLayout<Real>;
    return packed[kLayout.place(row, axis, axes)];
  }
  __device__ Real centred(std::int64_t row, int axis) const {
    return axis < axes ? given(row, axis) - centre[axis] : 0;
  }
};

// The median of a sample, which outliers do not move, and which keeps whole numbers whole.
template <class Real>
struct FindCentre {
  static constexpr int kSample = 31;

  Positions<Real> positions;
  std::int64_t rows;
  Real* centre;

  __device__ void operator()(std::int64_t axis) const {
    Real sample[kSample];
    for (int n = 0; n < kSample; ++n) sample[n] = positions.given(n * rows / kSample, static_cast<int>(axis));
    for (const Real value : sample) {
      int below = 0;
      int above = 0;
      for (const Real other : sample) {
        below += other < value ? 1 : 0;
        above += other > value ? 1 : 0;
      }
      if (below <= kSample / 2 && above <= kSample / 2 && isfinite(value)) centre[axis] = value;
    }
  }
};

template <class Real>
struct SizeRows {
  Positions<Real> positions;
  RowSize<Real>* sizes;

  __device__ void operator()(std::int64_t row) const {
    double square = 0;
    Real greatest = FLT_MIN * 0x1p8F;
    for (int first = 0; first < positions.axes; first += kAxisChain) {
      double chain = 0;
      for (int axis = first; axis < min(first + kAxisChain, positions.axes); ++axis) {
        const Real x = positions.centred(row, axis);
        chain = fma(double{x}, double{x}, chain);
        greatest = fmax(greatest, fabs(x));
      }
      square += chain;
    }
    // Low parts then keep their digits down to 2^-32 of the greatest coordinate.
    const bool is_scaled = sizeof(Real) == 4 && isfinite(greatest);
    sizes[row] = {static_cast<Real>(isnan(square) ? INFINITY : square),
                  is_scaled ? ldexp(Real{1}, ilogb(greatest) - 7) : 1};
  }
};

__device__ void store_operand(Operand<float>* operands, std::int64_t n, Operand<float> operand) {
  const auto place = static_cast<int>(n % kPanelOperands);
  for (int word = 0; word < 4; ++word) {
    word_of(operands + n - place, place, word) = (word < 2 ? operand.high : operand.low)[word % 2];
  }
}

// Thread n makes operand n.
struct OperandPlace {
  __device__ OperandPlace(std::int64_t n, int panels)
      : panel(static_cast<int>(n / kPanelOperands % panels)),
        first_row(n / kPanelOperands / panels * kWordRows + n % kPanelOperands / kWordRows * kOctet),
        group(static_cast<int>(n % kWordRows / 4)),
        place_in_group(static_cast<int>(n % 4)) {}

  int panel;
  std::int64_t first_row;  // of the octet
  int group;
  int place_in_group;
};

template <class Real>
struct SplitPositions {
  Positions<Real> positions;
  const RowSize<Real>* sizes;
  Operand<Real>* operands;

  __device__ void operator()(std::int64_t n) const {
    constexpr int kPacket = 16 / sizeof(Real);
    const OperandPlace place(n, OperandShape<Real>::steps(positions.axes));
    const std::int64_t row = place.first_row + place.group;
    const auto x = [&](int k) {
      return positions.centred(row, (4 * place.panel + place.place_in_group) * kPacket + k);
    };
    if constexpr (sizeof(Real) == 8) {
      operands[n] = {x(0), x(1)};
    } else {
      Operand<float> operand;
      for (int k = 0; k < 2; ++k) {
        const float2 whole{x(2 * k) / sizes[row].scale, x(2 * k + 1) / sizes[row].scale};
        const __half2 high = __float22half2_rn(whole);
        const __half2 low = __floats2half2_rn(whole.x - __low2float(high), whole.y - __high2float(high));
        memcpy(operand.high + k, &high, sizeof high);
        memcpy(operand.low + k, &low, sizeof low);
      }
      store_operand(operands, n, operand);
    }
  }
};

template <class Real>
struct SplitWeights {
  const Real* values;
  int weights;
  Operand<Real>* operands;

  __device__ void operator()(std::int64_t n) const {
    constexpr TermLayout kLayout = kWeightLayout;
    const OperandPlace place(n, OperandShape<Real>::octets(weights));
    const int weight = kOctet * place.panel + place.group;
    const auto value = [&](int k) {
      return weight < weights ? values[kLayout.place(place.first_row + 2 * place.place_in_group + k, weight, weights)]
                              : 0;
    };
    if constexpr (sizeof(Real) == 8) {
      operands[n] = {value(0), value(1)};
    } else {
      // To the nearest, unless that would overflow.
      const auto leading_bits = [](float x) {
        return (__float_as_uint(x) + (fabsf(x) < 0x1p127F ? 0x1000U : 0)) & ~0x1FFFU;
      };
      Operand<float> operand;
      for (int k = 0; k < 2; ++k) {
        operand.high[k] = leading_bits(value(k));
        operand.low[k] = leading_bits(value(k) - __uint_as_float(operand.high[k]));
      }
      store_operand(operands, n, operand);
    }
  }
};

template <class Real>
void split_all(const SplitWork& work) {
  const Device& device = work.device;
  Products& products = work.products;
  const auto room_for = [&](std::int64_t count, std::size_t bytes) {
    return work.kept.emplace_back(device.allocate("sum::operands", Type::u8, count * bytes)).data();
  };

  if (products.weights > 0) {
    const std::int64_t count = padded_rows(work.columns) * kWordOctets * OperandShape<Real>::octets(products.weights);
    auto* const operands = static_cast<Operand<Real>*>(room_for(count, sizeof(Operand<Real>)));
    device.for_each("sum::split_weights", count,
                    SplitWeights<Real>{static_cast<const Real*>(products.weight_values), products.weights, operands});
    products.split_weights = operands;
  }
  if (products.axes == 0) return;

  const Buffer<Real> centre = device.zeros<Real>("sum::centre", products.axes);
  work.kept.push_back(centre.array());
  const auto positions_at = [&](const void* packed) {
    return Positions<Real>{static_cast<const Real*>(packed), products.axes, centre.data()};
  };
  if (!products.reads_dot) {
    device.for_each("sum::find_centre", products.axes,
                    FindCentre<Real>{positions_at(products.column_positions), work.columns, centre.data()});
  }
  const auto split = [&](const void* packed, std::int64_t rows) {
    const std::int64_t count = rows * kWordOctets * OperandShape<Real>::steps(products.axes);
    auto* const sizes = static_cast<RowSize<Real>*>(room_for(rows, sizeof(RowSize<Real>)));
    auto* const operands = static_cast<Operand<Real>*>(room_for(count, sizeof(Operand<Real>)));
    device.for_each("sum::size_rows", rows, SizeRows<Real>{positions_at(packed), sizes});
    device.for_each("sum::split_positions", count, SplitPositions<Real>{positions_at(packed), sizes, operands});
    return SplitRows{operands, sizes};
  };
  products.split_rows = products.split_columns = split(products.column_positions, padded_rows(work.columns));
  if (products.row_positions != products.column_positions) {
    products.split_rows = split(products.row_positions, padded_rows(work.rows));
  }
}

}  // namespace

void split_operands(const SplitWork& work) {
  work.real == Type::f32 ? split_all<float>(work) : split_all<double>(work);
}

}  // namespace everypair::detail
