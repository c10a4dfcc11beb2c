// Interprets a pair formula on listed pairs, as `evaluate_listed` does, with zeros in the terms past the last pair.
#include <algorithm>

#include "everypair/kernels/interpreter/cpu/interpreters.hpp"
#include "everypair/kernels/interpreter/cpu/machine.hpp"
#include "everypair/kernels/sum/panels.hpp"
#include "everypair/kernels/sum/product_threads.hpp"

namespace everypair::detail {
namespace {

template <class Real>
void interpret_pairs(const ListWork& work, std::int64_t first, std::int64_t end) {
  using T = Lanes<Real>;
  constexpr int kLanes = T::kCount;
  constexpr TermLayout kLayout = kVectorLayout<Real>;
  const Bytecode& code = Bytecode::of_functor(work.functor);
  const Routine& routine = code.plain;
  const Real nothing = work.reduction.reduce == Reduce::sum ? 0.0 : kMinusInfinity;
  GatheringMachine<Real> machine;
  machine.load(routine);
  const int terms_end = routine.ports - code.measured_ports;

  for (; first < end; first += kBlockVectors * kLanes) {
    const auto count = static_cast<int>(std::min<std::int64_t>(end - first, kBlockVectors * kLanes));
    const int vectors = (count + kLanes - 1) / kLanes;
    for (int port = 0; port < terms_end; ++port) {
      const bool of_row = port < code.first_ports;
      const auto* terms = static_cast<const Real*>(of_row ? work.row_terms : work.column_terms);
      machine.input(port, vectors - 1) = T(0);
      for (int n = 0; n < count; ++n) {
        const ListedPair pair = work.pairs[first + n];
        machine[port].first[n] = terms[of_row ? kLayout.place(pair.i, port, code.first_ports)
                                              : kLayout.place(pair.j, port - code.first_ports, code.other_ports())];
      }
    }
    for (int n = 0; code.measured_ports > 0 && n < count; ++n) {
      Real measured[2];
      measure_pair<Real, kLayout.block, kLayout.packet>(work.products, work.pairs[first + n].i, work.pairs[first + n].j,
                                                        measured);
      for (int k = 0; k < 2; ++k) machine[terms_end + k].first[n] = measured[k];
    }
    machine.run_vectors(vectors);

    const auto values_of = [&](int k) { return static_cast<Real*>(work.partials) + k * work.count + first; };
    const auto record = [&](const Share& share, int k, int sign, int reduction_sign) {
      for (int n = 0; sign != 0 && n < vectors; ++n) {
        const T a = nth_vector(machine[share.factors[0]], n);
        T value = T(reduction_sign) * math::fma(sign < 0 ? -a : a, nth_vector(machine[share.factors[1]], n), T(-0.0));
        if (routine.kept) value = math::where(as_mask(nth_vector(machine[*routine.kept], n)), value, T(nothing));
        for (int lane = 0; lane < std::min(kLanes, count - n * kLanes); ++lane) {
          values_of(k)[n * kLanes + lane] = value[lane];
        }
      }
    };
    for (int k = 0; k < 2 * code.channels; ++k) std::fill_n(values_of(k), count, nothing);
    for (const Share& share : routine.shares) {
      record(share, share.channel, share.row_sign, work.reduction.row_sign);
      record(share, code.channels + share.channel, share.column_sign, work.reduction.column_sign);
    }
  }
}

}  // namespace

void interpret_listed(const ListWork& work, std::int64_t first, std::int64_t end) {
  (Bytecode::of_functor(work.functor).single ? interpret_pairs<float> : interpret_pairs<double>)(work, first, end);
}

}  // namespace everypair::detail
