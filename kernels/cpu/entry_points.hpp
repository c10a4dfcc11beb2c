// The way from the library into the code that is compiled for one instruction set: the folders named `cpu` in
// kernels/. No type here depends on that set. A GPU build has none of this code, so ask only `if constexpr (kOnHost)`.
#pragma once
#include <memory>

#include "everypair/kernels/rows/row_kernel.hpp"

namespace everypair::detail {

class Device;
class Engine;
class PackedInput;
struct BitPairs;
struct Bytecode;
struct EngineSetup;
struct FillLists;
struct MeasureLists;
struct SlotPass;
struct SumKernel;

namespace points {
struct Loops;
}

struct CpuKernels {
  std::unique_ptr<Engine> (*make_bit_engine)(const EngineSetup& setup);
  std::shared_ptr<const PackedInput> (*pack_bits)(const Device& device, const BitPairs& pairs);

  const points::Loops& (*point_loops)();
  void (*meet_slots)(const Device& device, const SlotPass& pass);

  // The lists of a sum's spatial plan.
  void (*measure_lists)(const Device& device, const MeasureLists& pass, std::int64_t clusters);
  void (*fill_lists)(const Device& device, const FillLists& pass, std::int64_t clusters);

  // Run a kernel's `strip` on all threads.
  void (*evaluate_strips)(const RowKernel& kernel, const void* functor, const EvalPass& pass);
  void (*filter_strips)(const RowKernel& kernel, const void* functor, const FilterPass& pass);

  // The kernels of `CopyInput`.
  RowKernel copy_floats;
  RowKernel copy_doubles;

  // The kernels that interpret this code. Their functor is a pointer to it.
  SumKernel (*sum_interpreter)(const Bytecode& code);
  RowKernel (*row_interpreter)(const Bytecode& code);

  // Differs where the vector math functions round differently.
  std::uint64_t (*rounding_checksum)();
};

const CpuKernels& cpu_kernels();

}  // namespace everypair::detail
