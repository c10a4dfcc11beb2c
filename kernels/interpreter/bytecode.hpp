// A formula for the interpreter: the operations of its functor, on numbered slots. src/formula/bytecode_writer.cpp
// writes it. Nothing here depends on the instruction set.
#pragma once
#include <optional>
#include <vector>

#include "everypair/kernels/interpreter/op.hpp"

namespace everypair::detail {

// What may follow an addition, subtraction or multiplication in the same instruction, which saves storing its result t.
// Each rounds as it would alone. c is the third operand.
enum class Then : std::uint8_t {
  nothing,
  add,            // t + c
  subtract,       // t - c
  subtract_from,  // c - t
  multiply,       // t * c
  square,         // t * t
  add_square,     // fma(t, t, c)
};

// A comparison gives a mask. Only the logical operations and the first operand of `select` take one.
struct Instruction {
  Op op = Op::input;  // which copies
  Then then = Then::nothing;
  bool fast = false;
  bool scaled = false;           // a copy or an exp, times kScale
  bool negates_product = false;  // of an fma
  bool negates_addend = false;
  int to = 0;
  int operands[3]{};  // 0 where there are fewer
};

// A pair adds the product of two slots to one channel, with a sign for each of its rows: 0 where it gets nothing. No
// two shares meet in one channel of one row.
struct Share {
  int channel = 0;
  int factors[2]{};
  int row_sign = 0;
  int column_sign = 0;
};

// The slots are the ports, which the caller points at its data, then the uniforms, then the registers.
struct Routine {
  int ports = 0;
  std::vector<double> uniforms;
  int registers = 0;
  std::vector<Instruction> instructions;

  std::vector<Share> shares;
  std::optional<int> kept;  // the mask of the pairs within the cutoff
  int deciding = 0;         // the first instructions, which make that mask
};

// The ports of a pair formula are its row terms, its column terms, and for products r2 and dot. Those of a formula of
// one row are its inputs and outputs.
struct Bytecode {
  bool single = false;
  int first_ports = 0;
  int measured_ports = 0;  // the last
  int channels = 0;
  Routine plain;
  std::optional<Routine> scaled;  // see kernels/sum/scaled_exp.hpp

  int other_ports() const { return plain.ports - first_ports - measured_ports; }

  static const Bytecode& of_functor(const void* functor) { return **static_cast<const Bytecode* const*>(functor); }
};

}  // namespace everypair::detail
