// Interprets a pair formula. A block is four rows against eight vectors of columns, and each row and column takes its
// terms in the order of kernels/sum/vector_tiles.hpp. Where a cutoff leaves few vectors of a block, those are gathered
// into blocks of their own, whole and in order.
#include <algorithm>
#include <bit>
#include <utility>

#include "everypair/kernels/interpreter/cpu/interpreters.hpp"
#include "everypair/kernels/interpreter/cpu/machine.hpp"
#include "everypair/kernels/sum/vector_tiles.hpp"

namespace everypair::detail {
namespace {

// What a Tile asks of a functor. The channels are known only at run time.
template <class Number>
struct OneChannel {
  using Real = Number;
  static constexpr int kChannels = 1;
};

template <class Real, template <class> class Reducer>
class InterpretedTile {
 public:
  static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
    const Bytecode& code = Bytecode::of_functor(work.functor);
    for (std::int64_t index = first; index < end; ++index) {
      InterpretedTile tile(work, code, index);
      if (!kIsSum || !code.scaled || !tile.sweep(*code.scaled, true)) tile.sweep(code.plain, false);
    }
  }

 private:
  using T = Lanes<Real>;
  using Block = VectorBlock<Real>;
  using Partial = typename Reducer<T>::Partial;

  static constexpr bool kIsSum = Reducer<T>::kIsSum;
  static constexpr int kLanes = T::kCount;
  static constexpr int kMostGathered = kBlockVectors / 2;  // from one block

  // A row of the chain and a vector of the panel.
  struct Place {
    int row;
    int vector;
  };

  InterpretedTile(const TileWork& work, const Bytecode& code, std::int64_t index)
      : work_(work),
        tile_(work, index),
        reducer_(work.reduction),
        row_terms_(code.first_ports),
        column_terms_(code.other_ports()),
        channels_(code.channels),
        most_columns_(panel_columns<Real>(column_terms_, channels_)),
        most_vectors_(std::max(most_columns_ / kLanes, kLineVectors)),
        strip_(row_terms_ * kBlockVectors),
        panel_(column_terms_ * most_vectors_),
        rows_(channels_ * kChain),
        columns_(channels_ * most_vectors_) {
    tile_.row_partials = static_cast<Real*>(work.partials) + index * 2 * channels_ * work.side;
    tile_.column_partials = tile_.row_partials + channels_ * work.side;
  }

  bool sweep(const Routine& routine, bool scaled) {
    routine_ = &routine;
    machine_.load(routine);
    if (routine.kept) gatherer_.load(routine);
    for (int k = 0; k < row_terms_; ++k) machine_[k] = Block::of(&strip_[k * kBlockVectors]);
    return sweep_panels<Reducer>(work_, tile_, channels_, most_columns_, scaled, mask_,
                                 [&](int first_row, int panel, int width) { chain(first_row, panel, width); });
  }

  void chain(int first_row, int panel, int width) {
    first_row_ = first_row;
    const int rows = std::min(kChain, tile_.height - first_row);
    const int vectors = (width + kLanes - 1) / kLanes;
    if (first_row % kBandRows == 0) load_panel(panel, vectors);
    std::ranges::fill(rows_, reducer_.start());
    std::ranges::fill(columns_, reducer_.start());

    for (int row = 0; row < rows; row += kBlockLines) {
      for (int k = 0; k < row_terms_; ++k) {
        for (int line = 0; line < kBlockLines; ++line) {
          std::fill_n(&strip_[k * kBlockVectors + line * kLineVectors], kLineVectors, row_term(row + line, k));
        }
      }
      const int reach = (tile_.width_before(first_row + row + kBlockLines) - panel + kLanes - 1) / kLanes;
      const bool touched = mask_.touches(first_row % kBandRows + row, kBlockLines);
      for (int vector = 0; vector < std::min(reach, vectors); vector += kLineVectors) {
        const bool whole = row + kBlockLines <= rows && vector + kLineVectors <= vectors;
        const bool masked = !whole || (touched && omits_any({row, vector}));
        if (masked) set_mask({row, vector}, rows, vectors);
        block({row, vector}, masked);
      }
    }
    run_gathered();
    close(rows, panel, vectors);
  }

  T row_term(int row, int term) const {
    const auto place = kVectorLayout<Real>.place(tile_.top + first_row_ + row, term, row_terms_);
    return T(static_cast<const Real*>(work_.row_terms)[place]);
  }

  // Term by term, so that the vectors of a line are adjacent.
  void load_panel(int panel, int vectors) {
    const Real* terms = static_cast<const Real*>(work_.column_terms) + (tile_.left + panel) * column_terms_;
    for (int vector = 0; vector < vectors; ++vector) {
      for (int k = 0; k < column_terms_; ++k, terms += kLanes) panel_[k * most_vectors_ + vector] = T::load(terms);
    }
  }

  unsigned kept_from(int row, int vector) const {
    return mask_.kept_from(first_row_ % kBandRows + row, vector * kLanes);
  }

  bool omits_any(Place corner) const {
    constexpr int kBits = std::min(Block::kLine, kWordRows);
    constexpr unsigned kAll = ~0U >> (kWordRows - kBits);
    unsigned kept = kAll;
    for (int line = 0; line < kBlockLines; ++line) {
      for (int v = 0; v < kLineVectors; v += kBits / kLanes) kept &= kept_from(corner.row + line, corner.vector + v);
    }
    return kept != kAll;
  }

  void set_mask(Place corner, int rows, int vectors) {
    EVERYPAIR_ROLLED
    for (int n = 0; n < kBlockVectors; ++n) {
      const auto [row, vector] = place_of(corner, n);
      keep_[n] = as_bits(MaskOf<T>::from_bits(row < rows && vector < vectors ? kept_from(row, vector) : 0));
    }
  }

  static Place place_of(Place corner, unsigned n) {
    return {corner.row + static_cast<int>(n / kLineVectors), corner.vector + static_cast<int>(n % kLineVectors)};
  }

  void block(Place corner, bool masked) {
    for (int k = 0; k < column_terms_; ++k) {
      machine_[row_terms_ + k] = Block::of(&panel_[k * most_vectors_ + corner.vector], 0);
    }
    Block keep = Block::of(keep_);
    if (routine_->kept) {
      machine_.run(0, routine_->deciding);
      const Block within = machine_[*routine_->kept];
      for (int n = 0; masked && n < kBlockVectors; ++n) {
        keep_[n] = as_bits(as_mask(keep_[n]) && as_mask(nth_vector(within, n)));
      }
      if (!masked) keep = within;
      masked = true;
      std::uint32_t live = 0;
      EVERYPAIR_UNROLLED
      for (int n = 0; n < kBlockVectors; ++n) live |= std::uint32_t{math::any(as_mask(nth_vector(keep, n)))} << n;
      if (std::popcount(live) <= kMostGathered) return gather(corner, keep, live);
      run_gathered();
    }
    machine_.run(routine_->deciding, static_cast<int>(routine_->instructions.size()));
    for (const Share& share : routine_->shares) {
      if constexpr (kIsSum) {
        masked ? give_sum<true>(share, corner, keep) : give_sum<false>(share, corner, keep);
      } else {
        if (!masked) std::fill_n(keep_, kBlockVectors, as_bits(MaskOf<T>(true)));
        if (share.row_sign != 0) give<true, false, true>(share, corner, keep);
        if (share.column_sign != 0) give<false, true, true>(share, corner, keep);
      }
    }
  }

  // A sum takes its sign when it is closed. That is exact, since no closed sum is -0.
  static EVERYPAIR_FUNCTION T signed_factor(T factor, int sign) { return kIsSum ? factor : factor * T(sign); }
  static Partial signed_partial(Partial partial, int sign) {
    if constexpr (kIsSum) return sign < 0 ? -partial : partial;
    return partial;
  }

  template <bool kMasked>
  void give_sum(const Share& share, Place corner, Block keep) {
    if (share.column_sign == 0) return give<true, false, kMasked>(share, corner, keep);
    if (share.row_sign == 0) return give<false, true, kMasked>(share, corner, keep);
    give<true, true, kMasked>(share, corner, keep);
  }

  template <bool kToRows, bool kToColumns, bool kMasked>
  void give(Share share, Place corner, Block keep) {
    const Reducer<T> reducer = reducer_;
    const Block a = machine_[share.factors[0]];
    const Block b = machine_[share.factors[1]];
    Partial* const rows = &rows_[share.channel * kChain + corner.row];
    Partial* const columns = &columns_[share.channel * most_vectors_ + corner.vector];
    Partial row[kBlockLines];
    EVERYPAIR_UNROLLED
    for (int line = 0; line < kBlockLines; ++line) row[line] = rows[line];
    EVERYPAIR_ROLLED
    for (int v = 0; v < kLineVectors; ++v) {
      Partial column = columns[v];
      EVERYPAIR_UNROLLED
      for (int line = 0; line < kBlockLines; ++line) {
        std::conditional_t<kMasked, MaskOf<T>, KeepAll> kept{};
        if constexpr (kMasked) kept = as_mask(keep.load(line, v));
        const T first = a.load(line, v);
        const T second = b.load(line, v);
        if constexpr (kToRows) reducer.add(row[line], kept, signed_factor(first, share.row_sign), second);
        if constexpr (kToColumns) reducer.mirrored().add(column, kept, signed_factor(first, share.column_sign), second);
      }
      if constexpr (kToColumns) columns[v] = column;
    }
    EVERYPAIR_UNROLLED
    for (int line = 0; kToRows && line < kBlockLines; ++line) rows[line] = row[line];
  }

  // Bit n of `live` says that vector n of the block has a pair to keep.
  void gather(Place corner, Block keep, std::uint32_t live) {
    for (; live != 0; live &= live - 1) {
      const int n = std::countr_zero(live);
      const Place place = places_[gathered_] = place_of(corner, n);
      gathered_masks_[gathered_] = as_mask(nth_vector(keep, n));
      for (int k = 0; k < row_terms_; ++k) gatherer_.input(k, gathered_) = strip_[k * kBlockVectors + n];
      for (int k = 0; k < column_terms_; ++k) {
        gatherer_.input(row_terms_ + k, gathered_) = panel_[k * most_vectors_ + place.vector];
      }
      if (++gathered_ == kBlockVectors) run_gathered();
    }
  }

  void run_gathered() {
    const int count = std::exchange(gathered_, 0);
    if (count == 0) return;
    gatherer_.run_vectors(count);
    const Reducer<T> reducer = reducer_;
    for (const Share share : routine_->shares) {
      const Block a = gatherer_[share.factors[0]];
      const Block b = gatherer_[share.factors[1]];
      Partial* const rows = &rows_[share.channel * kChain];
      Partial* const columns = &columns_[share.channel * most_vectors_];
      for (int n = 0; n < count; ++n) {
        const T first = nth_vector(a, n);
        const T second = nth_vector(b, n);
        const MaskOf<T> kept = gathered_masks_[n];
        const auto [row, vector] = places_[n];
        if (share.row_sign != 0) reducer.add(rows[row], kept, signed_factor(first, share.row_sign), second);
        if (share.column_sign == 0) continue;
        reducer.mirrored().add(columns[vector], kept, signed_factor(first, share.column_sign), second);
      }
    }
  }

  void close(int rows, int panel, int vectors) {
    const Reducer<Real> scalar(work_.reduction);
    for (const Share& share : routine_->shares) {
      for (int row = 0; share.row_sign != 0 && row < rows; ++row) {
        Real& closed = tile_.row_partials[share.channel * work_.side + first_row_ + row];
        const Partial partial = signed_partial(rows_[share.channel * kChain + row], share.row_sign);
        closed = merge_closed(scalar, closed, reducer_.across_lanes(partial));
      }
      for (int vector = 0; share.column_sign != 0 && vector < vectors; ++vector) {
        Real* closed = tile_.column_partials + share.channel * work_.side + panel + vector * kLanes;
        const Partial partial = signed_partial(columns_[share.channel * most_vectors_ + vector], share.column_sign);
        merge_closed(reducer_, T::load(closed), partial).store(closed);
      }
    }
  }

  T keep_[kBlockVectors];
  MaskOf<T> gathered_masks_[kBlockVectors];
  Place places_[kBlockVectors];
  PanelMask<kChain * kLanes> mask_;

  const TileWork& work_;
  Tile<OneChannel<Real>> tile_;
  Reducer<T> reducer_;
  int row_terms_;
  int column_terms_;
  int channels_;
  int most_columns_;
  int most_vectors_;  // whole lines

  std::vector<T> strip_;  // each term of the block's rows, as a block
  std::vector<T> panel_;
  std::vector<Partial> rows_;
  std::vector<Partial> columns_;
  const Routine* routine_ = nullptr;
  Machine<Real> machine_;
  GatheringMachine<Real> gatherer_;
  int first_row_ = 0;  // of the chain
  int gathered_ = 0;
};

// As `evaluate_listed` does, with zeros in the lanes past the last pair.
template <class Real>
void interpret_listed(const ListWork& work, std::int64_t first, std::int64_t end) {
  using T = Lanes<Real>;
  constexpr int kLanes = T::kCount;
  constexpr TermLayout kLayout = kVectorLayout<Real>;
  const Bytecode& code = Bytecode::of_functor(work.functor);
  const Routine& routine = code.plain;
  const Real nothing = work.reduction.reduce == Reduce::sum ? 0.0 : kMinusInfinity;
  GatheringMachine<Real> machine;
  machine.load(routine);

  for (; first < end; first += kBlockVectors * kLanes) {
    const auto count = static_cast<int>(std::min<std::int64_t>(end - first, kBlockVectors * kLanes));
    const int vectors = (count + kLanes - 1) / kLanes;
    for (int port = 0; port < routine.ports; ++port) {
      const bool of_row = port < code.first_ports;
      const auto* terms = static_cast<const Real*>(of_row ? work.row_terms : work.column_terms);
      machine.input(port, vectors - 1) = T(0);
      for (int n = 0; n < count; ++n) {
        const ListedPair pair = work.pairs[first + n];
        machine[port].first[n] = terms[of_row ? kLayout.place(pair.i, port, code.first_ports)
                                              : kLayout.place(pair.j, port - code.first_ports, code.other_ports())];
      }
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

// It bears the name of the compiled kernel, since checkpoints take that for the order of additions.
template <class Real>
SumKernel interpreter_of(const Bytecode& code) {
  return {.name = VectorLoops::kName,
          .real_bytes = sizeof(Real),
          .functor_bytes = sizeof(void*),
          .row_terms = code.first_ports,
          .column_terms = code.other_ports(),
          .channels = code.channels,
          .layout = kVectorLayout<Real>,
          .sum_tiles = InterpretedTile<Real, SumReducer>::run,
          .other_tiles = InterpretedTile<Real, MaxReducer>::run,
          .list = interpret_listed<Real>,
          .near = interpret_near};
}

}  // namespace

SumKernel sum_interpreter(const Bytecode& code) {
  return code.single ? interpreter_of<float>(code) : interpreter_of<double>(code);
}

}  // namespace everypair::detail
