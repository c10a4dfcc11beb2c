// One loop for each operation, round the very function that a generated functor calls.
#include "everypair/kernels/interpreter/cpu/machine.hpp"

#include <algorithm>

#include "everypair/kernels/sum/loops.hpp"
#include "everypair/kernels/sum/scaled_exp.hpp"

namespace everypair::detail {
namespace {

// One instruction on one block.
template <class Real>
struct BlockPass {
  using T = Lanes<Real>;

  const Instruction& instruction;
  const VectorBlock<Real>* slots;
  int lines;

  // `kUnrolled` vectors of a line are written out.
  template <int kUnrolled, class Function>
  EVERYPAIR_FUNCTION void map(const Function& function) const {
    const VectorBlock<Real> to = slots[instruction.to];
    const VectorBlock<Real> a = slots[instruction.operands[0]];
    const VectorBlock<Real> b = slots[instruction.operands[1]];
    const VectorBlock<Real> c = slots[instruction.operands[2]];
    const int count = lines;
    EVERYPAIR_ROLLED
    for (int line = 0; line < count; ++line) {
      EVERYPAIR_ROLLED
      for (int first = 0; first < kLineVectors; first += kUnrolled) {
        EVERYPAIR_UNROLLED
        for (int k = 0; k < kUnrolled; ++k) {
          const int vector = first + k;
          function(a.load(line, vector), b.load(line, vector), c.load(line, vector)).store(to.at(line, vector));
        }
      }
    }
  }
};

// `map` with an expression of the operands a, b and c. Those that it does not use are never loaded.
#define EVERYPAIR_MAP(unrolled, expression)                                                        \
  pass.template map<unrolled>([]([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) \
                                  __attribute__((always_inline)) { return expression; })
#define EVERYPAIR_QUICK(expression) EVERYPAIR_MAP(kLineVectors, expression)
#define EVERYPAIR_SLOW(expression) EVERYPAIR_MAP(1, expression)

template <unsigned kForm, class Real>
__attribute__((noinline)) void map_exp(const BlockPass<Real>& pass) {
  using T = Lanes<Real>;
  if (pass.instruction.scaled) return EVERYPAIR_SLOW(scaled_exp<kForm>(a));
  EVERYPAIR_SLOW(tuned::exp<kForm>(a));
}

template <unsigned kForm, class Real>
void map_either_exp(const BlockPass<Real>& pass) {
  if (pass.instruction.fast) return map_exp<kForm | kExpFast>(pass);
  map_exp<kForm>(pass);
}

// Apart from the arithmetic, so that their calls cost that no registers.
template <class Real>
__attribute__((noinline)) void map_function(const BlockPass<Real>& pass) {
  using T = Lanes<Real>;
  const bool fast = pass.instruction.fast;
  switch (pass.instruction.op) {
    case Op::exp: return map_either_exp<0>(pass);
    case Op::exp2: return map_either_exp<kExpBaseTwo>(pass);
    case Op::exp_nonpositive: return map_either_exp<kExpNonpositive>(pass);
    case Op::exp2_nonpositive: return map_either_exp<kExpBaseTwo | kExpNonpositive>(pass);
    case Op::sqrt: return fast ? EVERYPAIR_SLOW(math::fast::sqrt(a)) : EVERYPAIR_SLOW(math::sqrt(a));
    case Op::rsqrt: return fast ? EVERYPAIR_MAP(2, math::fast::rsqrt(a)) : EVERYPAIR_MAP(2, math::rsqrt(a));
    case Op::reciprocal: return fast ? EVERYPAIR_SLOW(math::fast::reciprocal(a)) : EVERYPAIR_SLOW(T(1) / a);
    case Op::divide: return EVERYPAIR_SLOW(a / b);
    case Op::expm1: return EVERYPAIR_SLOW(math::expm1(a));
    case Op::log: return EVERYPAIR_SLOW(math::log(a));
    case Op::log1p: return EVERYPAIR_SLOW(math::log1p(a));
    case Op::log2: return EVERYPAIR_SLOW(math::log2(a));
    case Op::log10: return EVERYPAIR_SLOW(math::log10(a));
    case Op::cbrt: return EVERYPAIR_SLOW(math::cbrt(a));
    case Op::hypot: return EVERYPAIR_SLOW(math::hypot(a, b));
    case Op::pow: return EVERYPAIR_SLOW(math::pow(a, b));
    case Op::sin: return EVERYPAIR_SLOW(math::sin(a));
    case Op::cos: return EVERYPAIR_SLOW(math::cos(a));
    case Op::tan: return EVERYPAIR_SLOW(math::tan(a));
    case Op::asin: return EVERYPAIR_SLOW(math::asin(a));
    case Op::acos: return EVERYPAIR_SLOW(math::acos(a));
    case Op::atan: return EVERYPAIR_SLOW(math::atan(a));
    case Op::atan2: return EVERYPAIR_SLOW(math::atan2(a, b));
    case Op::sinh: return EVERYPAIR_SLOW(math::sinh(a));
    case Op::cosh: return EVERYPAIR_SLOW(math::cosh(a));
    case Op::tanh: return EVERYPAIR_SLOW(math::tanh(a));
    case Op::sinc: return EVERYPAIR_SLOW(math::sinc(a));
    case Op::erf: return EVERYPAIR_SLOW(math::erf(a));
    case Op::erfc: return EVERYPAIR_SLOW(math::erfc(a));
    case Op::lgamma: return EVERYPAIR_SLOW(math::lgamma(a));
    case Op::mod: return EVERYPAIR_SLOW(math::mod(a, b));
    case Op::ceil: return EVERYPAIR_SLOW(math::ceil(a));
    case Op::sign: return EVERYPAIR_SLOW(math::sign(a));
    case Op::step: return EVERYPAIR_SLOW(math::step(a));
    default: __builtin_trap();
  }
}

template <Op kOp, class T>
EVERYPAIR_FUNCTION T arithmetic(T a, T b) {
  return kOp == Op::add ? a + b : kOp == Op::subtract ? a - b : a * b;
}

template <Op kOp, class Real>
EVERYPAIR_FUNCTION void map_arithmetic(const BlockPass<Real>& pass) {
  using T = Lanes<Real>;
  switch (pass.instruction.then) {
    case Then::nothing: return EVERYPAIR_QUICK(arithmetic<kOp>(a, b));
    case Then::add: return EVERYPAIR_QUICK(arithmetic<kOp>(a, b) + c);
    case Then::subtract: return EVERYPAIR_QUICK(arithmetic<kOp>(a, b) - c);
    case Then::subtract_from: return EVERYPAIR_QUICK(c - arithmetic<kOp>(a, b));
    case Then::multiply: return EVERYPAIR_QUICK(arithmetic<kOp>(a, b) * c);
    case Then::square: return EVERYPAIR_QUICK(arithmetic<kOp>(a, b) * arithmetic<kOp>(a, b));
    case Then::add_square: return EVERYPAIR_QUICK(math::fma(arithmetic<kOp>(a, b), arithmetic<kOp>(a, b), c));
  }
}

template <class Real>
EVERYPAIR_FUNCTION void map_instruction(const BlockPass<Real>& pass) {
  using T = Lanes<Real>;
  const Instruction& instruction = pass.instruction;
  switch (instruction.op) {
    case Op::input: return instruction.scaled ? EVERYPAIR_QUICK(kScale<T> * a) : EVERYPAIR_QUICK(a);
    case Op::negate: return EVERYPAIR_QUICK(-a);
    case Op::add: return map_arithmetic<Op::add>(pass);
    case Op::subtract: return map_arithmetic<Op::subtract>(pass);
    case Op::multiply: return map_arithmetic<Op::multiply>(pass);
    case Op::fma:
      if (instruction.negates_product) {
        return instruction.negates_addend ? EVERYPAIR_QUICK(math::fma(-a, b, -c))
                                          : EVERYPAIR_QUICK(math::fma(-a, b, c));
      }
      return instruction.negates_addend ? EVERYPAIR_QUICK(math::fma(a, b, -c)) : EVERYPAIR_QUICK(math::fma(a, b, c));
    case Op::select: return EVERYPAIR_QUICK(math::where(as_mask(a), b, c));
    case Op::less:
    case Op::roughly_less: return EVERYPAIR_QUICK(as_bits(a < b));
    case Op::less_equal: return EVERYPAIR_QUICK(as_bits(a <= b));
    case Op::equal: return EVERYPAIR_QUICK(as_bits(a == b));
    case Op::not_equal: return EVERYPAIR_QUICK(as_bits(a != b));
    case Op::both: return EVERYPAIR_QUICK(as_bits(as_mask(a) && as_mask(b)));
    case Op::either: return EVERYPAIR_QUICK(as_bits(as_mask(a) || as_mask(b)));
    case Op::opposite: return EVERYPAIR_QUICK(as_bits(!as_mask(a)));
    case Op::abs: return EVERYPAIR_QUICK(math::abs(a));
    case Op::min: return EVERYPAIR_QUICK(math::where(b == b, math::min(a, b), b));  // NOLINT(misc-redundant-expression)
    case Op::max: return EVERYPAIR_QUICK(math::where(b == b, math::max(a, b), b));  // NOLINT(misc-redundant-expression)
    case Op::floor: return EVERYPAIR_QUICK(math::floor(a));
    case Op::round: return EVERYPAIR_QUICK(math::round(a));
    default: return map_function(BlockPass<Real>(pass));
  }
}

#undef EVERYPAIR_MAP
#undef EVERYPAIR_QUICK
#undef EVERYPAIR_SLOW

}  // namespace

template <class Real>
void Machine<Real>::load(const Routine& routine) {
  routine_ = &routine;
  memory_.resize(std::max(memory_.size(), routine.uniforms.size() * kLineVectors + routine.registers * kBlockVectors));
  slots_.resize(routine.ports + routine.uniforms.size() + routine.registers);
  auto slot = slots_.begin() + routine.ports;
  Lanes<Real>* unused = memory_.data();
  for (const double value : routine.uniforms) {
    *slot++ = VectorBlock<Real>::of(unused, 0);
    unused = std::fill_n(unused, kLineVectors, Lanes<Real>(value));
  }
  for (; slot != slots_.end(); unused += kBlockVectors) *slot++ = VectorBlock<Real>::of(unused);
}

template <class Real>
void Machine<Real>::run(int first, int end, int lines) {
  const Instruction* const instructions = routine_->instructions.data();
  const VectorBlock<Real>* const slots = slots_.data();
  for (int n = first; n < end; ++n) map_instruction(BlockPass<Real>{instructions[n], slots, lines});
}

template class Machine<float>;
template class Machine<double>;

}  // namespace everypair::detail
