// Works on the columns of a sum where they lie on the device, for code that sees no Kokkos.
#pragma once
#include <array>

#include "everypair/core/array.hpp"
#include "everypair/kernels/interpreter/op.hpp"
#include "everypair/kernels/real_column.hpp"

namespace everypair::detail {

class Device;

// Columns on the device hold floats or doubles, and those on the host doubles.
class DeviceColumns {
 public:
  virtual ~DeviceColumns() = default;

  // Takes columns of one length. Those that it leaves on the device are finite and within the range of floats, so that
  // no check has to name a row of theirs.
  virtual std::vector<Array> adopt(std::vector<Array> columns) = 0;

  // These two remember what they found.
  virtual ColumnFacts facts_of(const Array& column) = 0;
  virtual Array on_host(const Array& column) = 0;

  // Whether the device rounds it as the host does. Op::input gives its operand.
  static bool can_apply(Op op) {
    return op == Op::input || (op >= Op::negate && op <= Op::select) || op == Op::abs || op == Op::sqrt ||
           op == Op::rsqrt || op == Op::reciprocal || op == Op::fma;
  }

  // In double, and then rounded to `type`. An operand may lie on the host, with a value for each row or one for all.
  virtual Array apply(Op op, const std::array<Array, 3>& operands, Type type) = 0;

  virtual const Device& device() const = 0;
};

}  // namespace everypair::detail
