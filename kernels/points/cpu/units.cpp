// Chooses the matrix unit of this instruction set.
#include "everypair/kernels/points/cpu/filter.hpp"
#include "everypair/kernels/points/cpu/isa/amx.hpp"
#include "everypair/kernels/points/cpu/isa/baseline.hpp"
#include "everypair/kernels/points/cpu/isa/madd.hpp"
#include "everypair/kernels/points/cpu/isa/vnni.hpp"

namespace everypair::detail::points {

#if defined(__AVX512VNNI__)
const Loops& cpu_loops() {
  static const bool has_amx = AmxInstructions::are_granted();
  const Loops& finer = loops_with<VectorUnit<MaddStep<64>>>();
  return has_amx ? loops_with<AmxUnit<AmxInstructions>>(&finer) : loops_with<VectorUnit<VnniStep>>(&finer);
}
#elif defined(__AVX512BW__)
const Loops& cpu_loops() { return loops_with<VectorUnit<MaddStep<64>>>(); }
#elif defined(__AVX2__)
const Loops& cpu_loops() { return loops_with<VectorUnit<MaddStep<32>>>(); }
#else
const Loops& cpu_loops() { return loops_with<VectorUnit<PlainStep>>(); }
#endif

}  // namespace everypair::detail::points
