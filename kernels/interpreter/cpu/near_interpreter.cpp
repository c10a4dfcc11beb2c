// Interprets a pair formula on the lists of a spatial plan. A block is a vector of rows against 32 partners, and each
// row takes its terms in the order of kernels/sum/near_pairs.hpp.
#include <algorithm>

#include "everypair/kernels/interpreter/cpu/interpreters.hpp"
#include "everypair/kernels/interpreter/cpu/machine.hpp"
#include "everypair/kernels/sum/near_pairs.hpp"
#include "everypair/kernels/sum/panels.hpp"

namespace everypair::detail {
namespace {

template <class Real, template <class> class Reducer>
class InterpretedSegments {
 public:
  InterpretedSegments(const NearWork& work, const Bytecode& code)
      : work_(work), code_(code), reducer_(work.reduction), sums_(code.channels), chain_(code.channels) {}

  void run(std::int64_t first, std::int64_t end) {
    for (std::int64_t index = first; index < end; ++index) {
      for (int side = 0; side < work_.sides && work_.segments[index].count > 0; ++side) {
        for (int lane = 0; lane < kClusterRows; lane += T::kCount) {
          const NearRows<T> rows(work_, index, lane, side, code_.channels);
          if (!Reducer<T>::kIsSum || !code_.scaled || !sum(rows, side, *code_.scaled)) sum(rows, side, code_.plain);
        }
      }
    }
  }

 private:
  using T = Lanes<Real>;
  using Partial = typename Reducer<T>::Partial;

  static constexpr TermLayout kLayout = kVectorLayout<Real>;
  static_assert(kPartnerChain % kBlockVectors == 0);

  int first_port(int side) const { return side == 0 ? 0 : code_.first_ports; }
  int terms_of(int side) const { return side == 0 ? code_.first_ports : code_.other_ports(); }

  bool sum(const NearRows<T>& rows, int side, const Routine& routine) {
    if (routine_ != &routine) machine_.load(routine);
    routine_ = &routine;
    for (int k = 0; k < terms_of(side); ++k) {
      const T own = T::load(rows.own_terms + kLayout.place(rows.first_place, k, terms_of(side)));
      std::fill_n(&machine_.input(first_port(side) + k, 0), kBlockVectors, own);
    }
    std::ranges::fill(sums_, reducer_.start());
    for (std::uint32_t first = 0; first < rows.count; first += kPartnerChain) {
      std::ranges::fill(chain_, reducer_.start());
      const std::uint32_t end = std::min<std::uint32_t>(first + kPartnerChain, rows.count);
      for (std::uint32_t n = first; n < end; n += kBlockVectors) {
        block(rows, side, rows.partners + n, std::min(kBlockVectors, static_cast<int>(end - n)));
      }
      for (int k = 0; k < code_.channels; ++k) reducer_.merge(sums_[k], chain_[k]);
    }
    bool finite = true;
    for (int k = 0; k < code_.channels; ++k)
      finite &= rows.store(k, reducer_.close(sums_[k]), &routine != &code_.plain);
    return finite;
  }

  void block(const NearRows<T>& rows, int side, const Partner* partners, int count) {
    const int terms = terms_of(1 - side);
    T* const ports = &machine_.input(first_port(1 - side), 0);
    for (int n = 0; n < count; ++n) {
      const Real* const other = rows.other_terms + kLayout.place(partners[n].place, 0, terms);
      for (int k = 0; k < terms; ++k) ports[k * kBlockVectors + n] = T(other[k * T::kCount]);
    }
    machine_.run_vectors(count);

    MaskOf<T> kept[kBlockVectors];
    const VectorBlock<Real> within = machine_[routine_->kept.value()];
    for (int n = 0; n < count; ++n) kept[n] = rows.lanes_of(partners[n]) && as_mask(nth_vector(within, n));
    const Reducer<T> reducer = side == 0 ? reducer_ : reducer_.mirrored();
    for (const Share& share : routine_->shares) {
      const T sign(side == 0 ? share.row_sign : share.column_sign);
      if (sign[0] == 0) continue;
      const VectorBlock<Real> a = machine_[share.factors[0]];
      const VectorBlock<Real> b = machine_[share.factors[1]];
      Partial partial = chain_[share.channel];
      for (int n = 0; n < count; ++n) reducer.add(partial, kept[n], sign * nth_vector(a, n), nth_vector(b, n));
      chain_[share.channel] = partial;
    }
  }

  const NearWork& work_;
  const Bytecode& code_;
  Reducer<T> reducer_;
  std::vector<Partial> sums_;
  std::vector<Partial> chain_;
  const Routine* routine_ = nullptr;
  GatheringMachine<Real> machine_;
};

template <class Real>
void interpret_segments(const NearWork& work, const Bytecode& code, std::int64_t first, std::int64_t end) {
  if (work.reduction.reduce == Reduce::sum) return InterpretedSegments<Real, SumReducer>(work, code).run(first, end);
  InterpretedSegments<Real, MaxReducer>(work, code).run(first, end);
}

}  // namespace

void interpret_near(const NearWork& work, std::int64_t first, std::int64_t end) {
  const Bytecode& code = Bytecode::of_functor(work.functor);
  (code.single ? interpret_segments<float> : interpret_segments<double>)(work, code, first, end);
}

}  // namespace everypair::detail
