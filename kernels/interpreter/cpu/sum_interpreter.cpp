// Interprets a pair formula. A block is four rows against eight vectors of columns, and each row and column takes its
// terms in the order of kernels/sum/vector_tiles.hpp. Where a cutoff leaves few vectors of a block, those are gathered
// into blocks of their own, whole and in order. In a product, r2 and dot come from a matrix that is made before each
// chain, and the values go to one that then multiplies the weights.
#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "everypair/kernels/interpreter/cpu/interpreters.hpp"
#include "everypair/kernels/interpreter/cpu/machine.hpp"
#include "everypair/kernels/sum/cpu/chain_products.hpp"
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
        tile_(work, index, work.products.weights > 0 ? work.products.weights : code.channels),
        reducer_(work.reduction),
        row_terms_(code.first_ports),
        column_terms_(code.other_ports()),
        channels_(code.channels),
        most_columns_(code.measured_ports > 0 ? kChain * kLanes : panel_columns<Real>(column_terms_, channels_)),
        most_vectors_(std::max(most_columns_ / kLanes, kLineVectors)),
        strip_(row_terms_ * kBlockVectors),
        panel_(column_terms_ * most_vectors_),
        rows_(channels_ * kChain),
        columns_(channels_ * most_vectors_) {
    if (work.products.axes > 0) distances_.emplace(work.products);
    if (work.products.weights == 0) return;
    const std::vector<Share>& shares = code.plain.shares;
    const int sides = work.grid.is_triangle() ? 2 : 1;
    const bool is_symmetric = shares.size() == 1 && shares[0].row_sign == shares[0].column_sign;
    weighted_.emplace(work.products, work.side, sides, is_symmetric ? 1 : sides);
  }

  bool sweep(const Routine& routine, bool scaled) {
    routine_ = &routine;
    machine_.load(routine);
    if (routine.kept) gatherer_.load(routine);
    for (int k = 0; k < row_terms_; ++k) machine_[k] = Block::of(&strip_[k * kBlockVectors]);
    const auto each_chain = [&](int first_row, int panel, int width) { chain(first_row, panel, width); };
    if (!weighted_) return sweep_panels<Reducer>(work_, tile_, channels_, most_columns_, scaled, mask_, each_chain);
    sweep_panels<Reducer>(work_, tile_, 0, most_columns_, false, mask_, each_chain);
    return weighted_->move_to(tile_.row_partials, scaled ? 1 / kScale<T> : 1);
  }

  void chain(int first_row, int panel, int width) {
    first_row_ = first_row;
    const int rows = std::min(kChain, tile_.height - first_row);
    const int vectors = (width + kLanes - 1) / kLanes;
    if (first_row % kBandRows == 0) load_panel(panel, vectors);
    std::ranges::fill(rows_, reducer_.start());
    std::ranges::fill(columns_, reducer_.start());
    if (distances_) distances_->measure(tile_.top + first_row, tile_.left + panel, rows, vectors);
    const bool has_gaps = tile_.diagonal || routine_->kept || rows < kChain || width < most_columns_;
    for (int side = 0; weighted_ && has_gaps && side < 2; ++side) weighted_->factors(side).clear();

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
    if (weighted_) return weighted_->add(tile_.top, tile_.left, first_row, panel, rows, width);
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
    for (int k = 0; distances_ && k < 2; ++k) {
      PairMatrix<Real>& measured = k == 0 ? distances_->squares : distances_->dots;
      if (measured.is_used())
        machine_[row_terms_ + column_terms_ + k] = {measured.at(corner.row, corner.vector), measured.kPitch};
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
      if (std::popcount(live) <= (distances_ || weighted_ ? 0 : kMostGathered)) return gather(corner, keep, live);
      run_gathered();
    }
    machine_.run(routine_->deciding, static_cast<int>(routine_->instructions.size()));
    for (const Share& share : routine_->shares) {
      if constexpr (kIsSum) {
        if (weighted_) {
          masked ? give_factors<true>(share, corner, keep) : give_factors<false>(share, corner, keep);
          continue;
        }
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

  template <bool kMasked>
  void give_factors(const Share& share, Place corner, Block keep) {
    const Block a = machine_[share.factors[0]];
    const Block b = machine_[share.factors[1]];
    for (int side = 0; side < 2; ++side) {
      const T sign(side == 0 ? share.row_sign : share.column_sign);
      PairMatrix<Real>& factors = weighted_->factors(side);
      if (sign[0] == 0 || !factors.is_used()) continue;
      const Block out{factors.at(corner.row, corner.vector), factors.kPitch};
      for (int line = 0; line < kBlockLines; ++line) {
        EVERYPAIR_UNROLLED
        for (int v = 0; v < kLineVectors; ++v) {
          const T factor = sign * a.load(line, v) * b.load(line, v);
          (kMasked ? math::where(as_mask(keep.load(line, v)), factor, T(0)) : factor).store(out.at(line, v));
        }
      }
    }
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
  std::optional<ChainDistances<Real>> distances_;
  std::optional<WeightedSums<Real>> weighted_;
  int first_row_ = 0;  // of the chain
  int gathered_ = 0;
};

// It bears the name of the compiled kernel, since checkpoints take that for the order of additions.
template <class Real>
SumKernel interpreter_of(const Bytecode& code) {
  return {.name = code.measured_ports > 0 ? "sum-vector-products" : VectorLoops::kName,
          .real_bytes = sizeof(Real),
          .functor_bytes = sizeof(void*),
          .row_terms = code.first_ports,
          .column_terms = code.other_ports(),
          .channels = code.channels,
          .layout = kVectorLayout<Real>,
          .sum_tiles = InterpretedTile<Real, SumReducer>::run,
          .other_tiles = InterpretedTile<Real, MaxReducer>::run,
          .list = interpret_listed,
          .near = interpret_near};
}

}  // namespace

SumKernel sum_interpreter(const Bytecode& code) {
  return code.single ? interpreter_of<float>(code) : interpreter_of<double>(code);
}

}  // namespace everypair::detail
