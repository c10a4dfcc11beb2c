// How positions and weights lie for the tensor cores.
//
// Rows come in words of 32, which are four octets. A panel has one operand for each thread of a block: warp o holds
// octet o. A word of positions has a panel for each step along the axes, in which lane 4 g + q holds packet q of the
// octet's row g. A word of weights has a panel for each octet of weights, in which that lane holds weight g of rows 2 q
// and 2 q + 1.
#pragma once
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

inline constexpr int kOctet = 8;
inline constexpr int kWordOctets = kWordRows / kOctet;
inline constexpr int kPanelOperands = kWordOctets * kWordRows;
inline constexpr int kStagePanels = 4;  // that come to shared memory at a time

template <class Real>
struct Operand;

// Each number is the sum of a high and a low part, of 11 bits each: four coordinates as halves, or two others as TF32.
template <>
struct alignas(16) Operand<float> {
  std::uint32_t high[2];
  std::uint32_t low[2];
};

template <>
struct alignas(16) Operand<double> {
  double values[2];
};

// A panel of floats holds the first word of all its operands, then the second, and so on, as `wgmma` reads them.
EVERYPAIR_FUNCTION std::uint32_t& word_of(const Operand<float>* panel, int place, int word) {
  return reinterpret_cast<std::uint32_t*>(const_cast<Operand<float>*>(panel))[word * kPanelOperands + place];
}

template <class Real>
EVERYPAIR_FUNCTION Operand<Real> load_operand(const Operand<Real>* panel, int place) {
  if constexpr (sizeof(Real) == 8) {
    return panel[place];
  } else {
    return {{word_of(panel, place, 0), word_of(panel, place, 1)}, {word_of(panel, place, 2), word_of(panel, place, 3)}};
  }
}

// Of a row's position, less the centre. Its operands times `scale` give that.
template <class Real>
struct alignas(2 * sizeof(Real)) RowSize {
  Real square;  // infinite where a coordinate is not finite
  Real scale;
};

// The panels of a word. Zeros fill them up to whole stages and passes.
template <class Real>
struct OperandShape {
  static constexpr int kStepAxes = 4 * kPacketLayout<Real>.packet;
  static constexpr int kMostPassOctets = 32 / sizeof(Real);  // whose sums fit the registers

  EVERYPAIR_FUNCTION static constexpr int steps(int axes) {
    const int needed = (axes + kStepAxes - 1) / kStepAxes;
    return needed <= kStagePanels ? needed : (needed + kStagePanels - 1) / kStagePanels * kStagePanels;
  }

  EVERYPAIR_FUNCTION static constexpr int octets(int weights) {
    const int needed = (weights + kOctet - 1) / kOctet;
    const int run = needed <= 2 ? 8 / sizeof(Real) : (needed <= kStagePanels ? kStagePanels : kMostPassOctets);
    return (needed + run - 1) / run * run;
  }
};

}  // namespace everypair::detail
