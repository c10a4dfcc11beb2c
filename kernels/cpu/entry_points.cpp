// Gathers the entry points of one instruction set.
#include "everypair/kernels/cpu/entry_points.hpp"

#include <vector>

#include "everypair/core/state.hpp"
#include "everypair/kernels/bits/cpu/engine.hpp"
#include "everypair/kernels/bits/cpu/multi_index_engine.hpp"
#include "everypair/kernels/interpreter/cpu/interpreters.hpp"
#include "everypair/kernels/math/functions.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"
#include "everypair/kernels/rows/cpu/strip_loops.hpp"
#include "everypair/kernels/rows/vector_kernel.hpp"
#include "everypair/kernels/slots/cpu/matches.hpp"
#include "everypair/kernels/sum/cpu/near_lists.hpp"

namespace everypair::detail {
namespace {

std::unique_ptr<Engine> make_bit_engine(const EngineSetup& setup) {
  return with_multi_index(setup, make_cpu_engine(setup));
}

// Processors' estimates of reciprocal roots differ, and so do SLEEF's versions and the code that it picks for each.
template <class Real>
std::uint64_t checksum_of_samples() {
  std::vector<Lanes<Real>> values;
  for (int k = 0; k < 1024; ++k) {
    const Lanes<Real> x(Real(1) + Real(k) / Real(341));
    values.insert(values.end(), {math::rsqrt(x), math::fast::rsqrt(x), math::fast::reciprocal(x), math::exp(x),
                                 math::log(x), math::erfc(x), math::sin(x)});
  }
  return checksum(std::as_bytes(std::span(values)));
}

std::uint64_t rounding_checksum() { return checksum_of_samples<float>() ^ checksum_of_samples<double>(); }

}  // namespace

const CpuKernels& cpu_kernels() {
  static const CpuKernels kernels{.make_bit_engine = make_bit_engine,
                                  .pack_bits = pack_for_cpu,
                                  .point_loops = points::cpu_loops,
                                  .meet_slots = meet_slots_on_cpu,
                                  .measure_lists = measure_lists,
                                  .fill_lists = fill_lists,
                                  .evaluate_strips = evaluate_strips,
                                  .filter_strips = filter_strips,
                                  .copy_floats = vector_row_kernel<CopyInput<float>>(),
                                  .copy_doubles = vector_row_kernel<CopyInput<double>>(),
                                  .sum_interpreter = sum_interpreter,
                                  .row_interpreter = row_interpreter,
                                  .rounding_checksum = rounding_checksum};
  return kernels;
}

}  // namespace everypair::detail
