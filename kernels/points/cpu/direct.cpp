// Every pair of a block, with a column to a lane, blocked for the registers and caches as a matrix product is. Bound by
// the two or three vector operations of each term.
#include <array>
#include <bit>
#include <vector>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/points/cpu/exact.hpp"

namespace everypair::detail::points {
namespace {

using Doubles = Lanes<double>;

constexpr int kPanelVectors = 2;
constexpr int kPanelColumns = kPanelVectors * Doubles::kCount;
constexpr int kPanelDepth = 128;

// Adds the terms of kRows rows with a panel of columns.
template <class Rule, int kRows>
void add_terms(const double* rows, const double* panel, int depth, bool starts, double* sums) {
  Doubles held[kRows][kPanelVectors];
  for (int row = 0; row < kRows; ++row) {
    for (int v = 0; v < kPanelVectors; ++v) {
      held[row][v] = starts ? Doubles(0) : Doubles::load(sums + row * kBlockColumns + v * Doubles::kCount);
    }
  }
  for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 2
      for (int v = 0; v < kPanelVectors; ++v) {
        const Doubles columns = Doubles::load(panel + k * kPanelColumns + v * Doubles::kCount);
        held[row][v] = Rule::add(held[row][v], Rule::term(Doubles(rows[row * kPanelDepth + k]), columns));
      }
    }
  }
  for (int row = 0; row < kRows; ++row) {
    for (int v = 0; v < kPanelVectors; ++v) held[row][v].store(sums + row * kBlockColumns + v * Doubles::kCount);
  }
}

// One thread's.
class DirectWorker {
 public:
  explicit DirectWorker(const DirectPass& pass) : pairs_(pass.pairs), reducer_(pass.reducer) {
    if (reducer_.kind == AnyReducer::Kind::bins && reducer_.bins.bins <= kMostOwnBins) bins_.resize(reducer_.bins.bins);
  }

  void run(const Patch& block) {
    block_ = block;
    height_ = static_cast<int>(block.end_row - block.first_row);
    width_ = static_cast<int>(block.end_column - block.first_column);
    for (int row = 0; row < height_; ++row) i_[row] = pairs_.queries.row_at(block.first_row + row);
    for (int column = 0; column < kBlockColumns; ++column) {
      j_[column] = column < width_ ? pairs_.input.row_at(block.first_column + column) : j_[0];
      squares_[column] = pairs_.input.square(j_[column]);
      set_column_key(column);
    }
    if (pairs_.space.is_open()) {
      pairs_.with_rule([&](auto rule) { add_up(rule); });
    } else {
      add_up_by_pair();
    }
    for (int row = 0; row < height_; ++row) hand_on(row);
  }

  void finish() const {
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin] > 0) Kokkos::atomic_add(reducer_.bins.counts + bin, bins_[bin]);
    }
  }

 private:
  static constexpr std::int64_t kMostOwnBins = 1 << 16;

  double* sums(int row) const { return sums_.data_if<double>() + row * kBlockColumns; }
  double* values(int row) const { return rows_.data_if<double>() + row * kPanelDepth; }

  template <class Rule>
  void add_up(Rule /*rule*/) {
    constexpr int kRows = 4;
    for (std::int64_t first = 0; first < pairs_.dimensions; first += kPanelDepth) {
      const auto depth = static_cast<int>(lesser(kPanelDepth, pairs_.dimensions - first));
      for (int row = 0; row < height_; ++row) {
        read_row(pairs_.queries, pairs_.dimensions, i_[row], first, depth, values(row));
      }
      for (int left = 0; left < width_; left += kPanelColumns) {
        for (int column = 0; column < kPanelColumns; ++column) {
          read_row<kPanelColumns>(pairs_.input, pairs_.dimensions, j_[left + column], first, depth, &panel_[column]);
        }
        int row = 0;
        for (; row + kRows <= height_; row += kRows) {
          add_terms<Rule, kRows>(values(row), panel_.data(), depth, first == 0, sums(row) + left);
        }
        for (; row < height_; ++row)
          add_terms<Rule, 1>(values(row), panel_.data(), depth, first == 0, sums(row) + left);
      }
    }
  }

  // In a box or on the sky, where rows are doubles.
  void add_up_by_pair() {
    const std::int64_t dimensions = pairs_.dimensions;
    const Distance distance = pairs_.distance();
    std::vector<double> columns(dimensions * Doubles::kCount);
    for (int left = 0; left < width_; left += Doubles::kCount) {
      for (int lane = 0; lane < Doubles::kCount; ++lane) {
        read_row<Doubles::kCount>(pairs_.input, dimensions, j_[left + lane], 0, static_cast<int>(dimensions),
                                  &columns[lane]);
      }
      for (int row = 0; row < height_; ++row) {
        const double* const x = static_cast<const double*>(pairs_.queries.values) + i_[row] * dimensions;
        const auto found = distance.sum<Doubles>(
            pairs_, [&](int k) { return Doubles(x[k]); },
            [&](int k) { return Doubles::load(&columns[k * Doubles::kCount]); });
        found.store(sums(row) + left);
      }
    }
  }

  bool ranks_columns() const { return pairs_.one_set && reducer_.kind == AnyReducer::Kind::lists; }

  void set_column_key(int column) {
    column_keys_[column] = ranks_columns() ? reducer_.key_to_beat(j_[column], pairs_.max_score) : Key{};
    column_numbers_[column] = ranks_columns() ? number_of_score(column_keys_[column].score) : -HUGE_VAL;
  }

  void hand_on(int row) {
    const RowNumber i = i_[row];
    const auto first = static_cast<int>(block_.first_column_of(block_.first_row + row) - block_.first_column);
    double* const found = sums(row);
    const double square = pairs_.queries.square(i);
    for (int left = 0; left < width_; left += Doubles::kCount) {
      const Doubles sum = Doubles::load(found + left);
      const Doubles squares = square * Doubles::load(&squares_[left]);
      (pairs_.space.is_open() ? pairs_.value_of(sum, squares) : pairs_.distance().value_of(sum)).store(found + left);
    }
    if (pairs_.not_finite != nullptr) {
      for (int column = first; column < width_; ++column) pairs_.watch(found[column]);
    }
    if (reducer_.kind == AnyReducer::Kind::values) {
      for (int column = first; column < width_; ++column)
        reducer_.store(i, block_.first_column + column, found[column]);
      return;
    }
    Key key = reducer_.key_to_beat(i, pairs_.max_score);
    for (int left = 0; left < width_; left += Doubles::kCount) {
      const Doubles bound = math::max(Doubles(number_of_score(key.score)), Doubles::load(&column_numbers_[left]));
      unsigned lanes = (Doubles::load(found + left) * pairs_.scale.sign() <= bound).to_bits();
      for (; lanes != 0; lanes &= lanes - 1) {
        const int column = left + std::countr_zero(lanes);
        if (column >= first && column < width_) offer(i, column, found[column], key);
      }
    }
  }

  void offer(RowNumber i, int column, double value, Key& key) {
    const RowNumber j = j_[column];
    if (!bins_.empty()) {
      const std::int64_t bin = reducer_.bins.bin_of(value);
      if (bin >= 0 && !pairs_.is_skipped(i, j)) ++bins_[bin];
      return;
    }
    const Score score = pairs_.scale.score(value);
    if (!(Key{score, j} < key || Key{score, i} < column_keys_[column])) return;
    pairs_.offer(reducer_, i, j, value, pairs_.one_set);
    if (reducer_.kind != AnyReducer::Kind::lists) return;
    key = reducer_.key_to_beat(i, pairs_.max_score);
    set_column_key(column);
  }

  const Pairs pairs_;
  const AnyReducer reducer_;
  Patch block_;
  int height_ = 0;
  int width_ = 0;
  Array rows_{Type::f64, kBlockRows* kPanelDepth};
  Array sums_{Type::f64, kBlockRows* kBlockColumns};
  alignas(64) std::array<double, kPanelDepth * kPanelColumns> panel_;
  std::array<RowNumber, kBlockRows> i_;
  std::array<RowNumber, kBlockColumns> j_;
  std::array<double, kBlockColumns> squares_;
  std::array<Key, kBlockColumns> column_keys_;        // to beat
  std::array<double, kBlockColumns> column_numbers_;  // of their scores
  std::vector<std::uint64_t> bins_;
};

}  // namespace

void direct_on_cpu(const Device& device, const DirectPass& pass) {
  const std::int64_t count = pass.strips != nullptr ? pass.listed : pass.blocks.count();
  on_threads(device, "points::direct", count, [&](const auto& next) {
    DirectWorker worker(pass);
    for (std::int64_t n = next(); n < count && !pass.reducer.overflowed(); n = next()) {
      const Patch block = pass.blocks[pass.strips != nullptr ? pass.strips[n] : n];
      if (!is_empty(block)) worker.run(block);
    }
    worker.finish();
  });
}

}  // namespace everypair::detail::points
