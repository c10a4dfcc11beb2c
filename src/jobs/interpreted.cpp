// Asks the code for CPU vectors for its interpreters.
#include "everypair/jobs/interpreted.hpp"

#include "everypair/exec/device.hpp"
#include "everypair/kernels/cpu/entry_points.hpp"

namespace everypair::detail {
namespace {

struct OwnedBytecode {
  Bytecode code;
  const Bytecode* pointer = &code;
};

Array functor_owning(Bytecode code) {
  const auto owned = std::make_shared<OwnedBytecode>();
  owned->code = std::move(code);
  return Array::borrow(reinterpret_cast<const std::uint8_t*>(&owned->pointer), sizeof(void*), owned);
}

}  // namespace

Array interpret(Bytecode code, [[maybe_unused]] SumKernel& kernel) {
  if constexpr (kOnHost) kernel = cpu_kernels().sum_interpreter(code);
  return functor_owning(std::move(code));
}

Array interpret(Bytecode code, [[maybe_unused]] RowKernel& kernel) {
  if constexpr (kOnHost) kernel = cpu_kernels().row_interpreter(code);
  return functor_owning(std::move(code));
}

}  // namespace everypair::detail
