// Sums over the lists of a spatial plan, a row to a lane, as in the cluster-pair method of Páll and Hess. Lists are
// full: each row meets all its partners itself, so nothing is scattered. The functor's arithmetic bounds it.
//
// Many partners are beyond the cutoff of a whole vector of rows. A branch on that is seldom predicted, so a CPU first
// marks the others in a word.
#pragma once
#include "everypair/kernels/bit_counts.hpp"
#include "everypair/kernels/sum/packets.hpp"
#include "everypair/kernels/sum/receiver.hpp"
#include "everypair/kernels/sum/scaled_exp.hpp"

namespace everypair::detail {

inline constexpr int kPartnerChain = 64;  // additions, before they join the segment's

// As many rows of a segment's cluster as T has lanes, as rows i (side 0) or rows j (side 1).
template <class T>
struct NearRows {
  using Real = ScalarOf<T>;

  EVERYPAIR_FUNCTION NearRows(const NearWork& work, std::int64_t index, int lane, int side, int channels)
      : partners(work.partners + work.segments[index].first),
        count(work.segments[index].count),
        first_place(std::uint64_t{work.segments[index].cluster} * kClusterRows + lane),
        shift(side * kClusterRows + lane),
        own_terms(static_cast<const Real*>(side == 0 ? work.row_terms : work.column_terms)),
        other_terms(static_cast<const Real*>(side == 0 ? work.column_terms : work.row_terms)),
        partials(static_cast<Real*>(work.partials) + (index * work.sides + side) * channels * kClusterRows + lane) {}

  EVERYPAIR_FUNCTION MaskOf<T> lanes_of(Partner partner) const { return mask_of_bits<T>(partner.lanes >> shift); }

  // Returns false, where the sums are of a scaled form, if one has overflowed.
  EVERYPAIR_FUNCTION bool store(int channel, T sum, bool scaled) const {
    store_lanes(scaled ? sum * T(1 / kScale<T>) : sum, partials + channel * kClusterRows);
    return !scaled || math::all(math::abs(sum) < T(-kMinusInfinity));
  }

  const Partner* partners;
  std::uint32_t count;
  std::uint64_t first_place;
  int shift;
  const Real* own_terms;
  const Real* other_terms;
  Real* partials;
};

// Runs the functor on the rows' terms and a partner's.
template <class Form, class T, int kSide, int kTerms>
struct Meeting {
  const Form& functor;
  const T* own;
  const ScalarOf<T>* other_terms;
  TermLayout layout;

  template <class Out>
  EVERYPAIR_FUNCTION void operator()(Partner partner, Out out) const {
    const ScalarOf<T>* const terms = other_terms + layout.place(partner.place, 0, kTerms);
    T other[kTerms];
    EVERYPAIR_UNROLLED
    for (int k = 0; k < kTerms; ++k) other[k] = T(terms[layout.place(0, k, kTerms)]);
    functor(kSide == 0 ? own : other, kSide == 0 ? other : own, out);
  }

  // On a GPU, with the loads of several partners in flight.
  template <class Out>
  EVERYPAIR_FUNCTION void run(const NearRows<T>& rows, const Partner* partners, int count, Out out) const {
    constexpr int kAtOnce = packets_for<T>(kTerms) > 2 ? 1 : 4 / packets_for<T>(kTerms);
    EVERYPAIR_ROLLED
    for (int first = 0; first < count; first += kAtOnce) {
      bool is_met[kAtOnce];
      T others[kAtOnce][kTerms];
      EVERYPAIR_UNROLLED
      for (int n = 0; n < kAtOnce; ++n) {
        const Partner partner = partners[first + n < count ? first + n : first];
        const std::uint32_t in_word = partner.place % kWordRows;
        is_met[n] = first + n < count && rows.lanes_of(partner);
        unpack(packets_of<T>(other_terms, kTerms, partner.place - in_word) + in_word, others[n]);
      }
      EVERYPAIR_UNROLLED
      for (int n = 0; n < kAtOnce; ++n) {
        functor(kSide == 0 ? own : others[n], kSide == 0 ? others[n] : own, out.only_if(is_met[n]));
      }
    }
  }
};

// `Form` is the functor, or its scaled form.
template <class T, class Functor, template <class> class Reducer, int kSide, class Form>
EVERYPAIR_FUNCTION bool sum_near_rows(const Form& functor, const NearWork& work, std::int64_t index, int lane,
                                      TermLayout layout) {
  using Partial = typename Reducer<T>::Partial;
  constexpr int kChannels = Functor::kChannels;
  constexpr int kOwnTerms = kSide == 0 ? Functor::kRowTerms : Functor::kColumnTerms;
  constexpr int kOtherTerms = kSide == 0 ? Functor::kColumnTerms : Functor::kRowTerms;
  const NearRows<T> rows(work, index, lane, kSide, kChannels);
  const Reducer<T> reducer(work.reduction);

  T own[kOwnTerms];
  Partial sums[kChannels];
  EVERYPAIR_UNROLLED
  for (int k = 0; k < kOwnTerms; ++k)
    own[k] = load_lanes<T>(rows.own_terms + layout.place(rows.first_place, k, kOwnTerms));
  EVERYPAIR_UNROLLED
  for (int k = 0; k < kChannels; ++k) sums[k] = reducer.start();
  const Meeting<Form, T, kSide, kOtherTerms> meeting{functor, own, rows.other_terms, layout};

  for (std::uint32_t first = 0; first < rows.count; first += kPartnerChain) {
    const Partner* const partners = rows.partners + first;
    const int count = rows.count - first < kPartnerChain ? static_cast<int>(rows.count - first) : kPartnerChain;
    Partial chain[2][kChannels];  // the other side's is never read
    EVERYPAIR_UNROLLED
    for (int k = 0; k < kChannels; ++k) chain[0][k] = chain[1][k] = reducer.start();
    const Receiver<T, Reducer<T>> out(reducer, chain[0], chain[1]);
    if constexpr (kIsLanes<T>) {
      static_assert(kPartnerChain <= 64);
      std::uint64_t marked = 0;
      EVERYPAIR_ROLLED
      for (int n = count - 1; n >= 0; --n) {
        unsigned lanes = 0;
        meeting(partners[n], KeptLanes<T>{true, &lanes});
        marked += marked + (lanes != 0 ? 1 : 0);
      }
      for (; marked != 0; marked &= marked - 1) {
        const Partner partner = partners[lowest_bit(marked)];
        meeting(partner, out.only_if(rows.lanes_of(partner)));
      }
    } else {
      meeting.run(rows, partners, count, out);
    }
    EVERYPAIR_UNROLLED
    for (int k = 0; k < kChannels; ++k) reducer.merge(sums[k], chain[kSide][k]);
  }

  bool finite = true;
  EVERYPAIR_UNROLLED
  for (int k = 0; k < kChannels; ++k) finite &= rows.store(k, reducer.close(sums[k]), !std::is_same_v<Form, Functor>);
  return finite;
}

// On a GPU, thread n does one row of one segment.
template <class Functor, template <class> class Reducer>
struct NearThreads {
  using Real = typename Functor::Real;

  Functor functor;
  NearWork work;
  std::int64_t first;

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const {
    constexpr TermLayout kLayout = kPacketLayout<Real>;
    const std::int64_t index = first + n / kClusterRows;
    const auto lane = static_cast<int>(n % kClusterRows);
    if (work.segments[index].count == 0) return;
    sum_near_rows<Real, Functor, Reducer, 0>(functor, work, index, lane, kLayout);
    if constexpr (kGivesColumns<Functor>) {
      if (work.sides == 2) sum_near_rows<Real, Functor, Reducer, 1>(functor, work, index, lane, kLayout);
    }
  }
};

}  // namespace everypair::detail
