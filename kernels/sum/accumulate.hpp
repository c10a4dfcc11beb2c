// Adds tiles' partial results to each row's accumulators by binned summation, and turns those into values, with no
// atomic addition. Its speed is bound by splitting each partial result into bins and, for doubles on a GPU, by reading
// them.
#pragma once
#include <type_traits>

#include "everypair/exec/device.hpp"
#include "everypair/kernels/atomics.hpp"
#include "everypair/kernels/merge/peaks.hpp"
#include "everypair/kernels/sum/loops.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

// Accumulators lie band by band, and in a band channel by channel. Under Mirror::minus each output has a second one
// after the channels, for the rows' side alone, which is what the total needs.
struct CellLayout {
  std::int64_t rows = 0;
  int outputs = 0;
  int channels = 0;
  int cells = 0;        // of a row
  bool single = false;  // partial results and values are floats

  EVERYPAIR_FUNCTION std::int64_t place(std::uint64_t row, int cell) const {
    return static_cast<std::int64_t>((row / kBandRows * cells + cell) * kBandRows + row % kBandRows);
  }
};

// The bits of an entry that says where the partial results for a run of rows begin, and how they count. A row that is
// paired with itself gets half of its result as a row and half of that as a column.
struct PartialsEntry {
  static constexpr std::uint32_t kColumn = 1U << 31;
  static constexpr std::uint32_t kHalf = 1U << 30;
  static constexpr std::uint32_t kPlace = kHalf - 1;
};

// A cell is one accumulator of one row. A target is 2^target_bits rows that receive the same list of entries, and a
// thread adds to one cell of 2^run_bits of those rows.
template <class Cell>
struct GatherPartials {
  // A CPU thread reads whole cache lines of one entry, and a GPU thread has loads from several in flight.
  static constexpr int kMostRunBits = kOnHost ? 6 : 0;
  static constexpr int kAhead = kOnHost ? 1 : 8;

  Cell* cells;
  CellLayout layout;
  const void* partials;
  std::int64_t channel_stride;
  int target_bits;
  const std::uint32_t* targets;
  const std::uint32_t* starts;
  const std::uint32_t* entries;
  double column_sign;  // of outputs

  EVERYPAIR_FUNCTION int run_bits() const { return target_bits < kMostRunBits ? target_bits : kMostRunBits; }
  std::int64_t threads(std::int64_t count) const { return count * layout.cells << (target_bits - run_bits()); }

  EVERYPAIR_FUNCTION void operator()(std::int64_t thread) const {
    const std::int64_t first = thread << run_bits();
    const std::int64_t offset = first & ((1 << target_bits) - 1);
    const auto target = static_cast<std::uint32_t>(first >> target_bits) / layout.cells;
    const auto which = static_cast<int>(static_cast<std::uint32_t>(first >> target_bits) % layout.cells);
    const std::int64_t row = (std::int64_t{targets[target]} << target_bits) + offset;
    if (row >= layout.rows) return;
    Cell* run = cells + layout.place(row, which);
    if constexpr (kMostRunBits == 0) {
      Cell in_registers = *run;
      gather(&in_registers, 1, target, which, offset);
      *run = in_registers;
    } else {
      const std::int64_t rows = 1 << run_bits();
      gather(run, static_cast<int>(layout.rows - row < rows ? layout.rows - row : rows), target, which, offset);
    }
  }

  EVERYPAIR_FUNCTION void gather(Cell* run, int rows, std::uint32_t target, int which, std::int64_t offset) const {
    if (layout.single) return gather_from(static_cast<const float*>(partials) + offset, run, rows, target, which);
    gather_from(static_cast<const double*>(partials) + offset, run, rows, target, which);
  }

  template <class Real>
  EVERYPAIR_FUNCTION void gather_from(const Real* from, Cell* run, int rows, std::uint32_t target, int which) const {
    const bool rows_side = which >= layout.channels;
    from += (rows_side ? which - layout.channels : which) * channel_stride;
    const double sign = which < layout.outputs ? column_sign : 1;
    const std::uint32_t unwanted = rows_side ? PartialsEntry::kColumn : 0;
    const std::uint32_t end = starts[target + 1];
    for (std::uint32_t next = starts[target]; next < end; next += kAhead) {
      for (int row = 0; row < rows; ++row) {
        std::uint32_t named[kAhead];
        Real read[kAhead];
        EVERYPAIR_UNROLLED
        for (int k = 0; k < kAhead; ++k) {
          named[k] = entries[next + k < end ? next + k : next];
          read[k] = from[(named[k] & PartialsEntry::kPlace) + row];
        }
        double values[kAhead];
        EVERYPAIR_UNROLLED
        for (int k = 0; k < kAhead; ++k) {
          const bool column = (named[k] & PartialsEntry::kColumn) != 0;
          const double weight = (named[k] & PartialsEntry::kHalf) != 0 ? 0.5 : (column ? sign : 1);
          values[k] = weight * ((named[k] & unwanted) != 0 || next + k >= end ? 0 : read[k]);
        }
        if constexpr (kAhead > 1 && std::is_same_v<Cell, Bins>) {
          run[row].add_all(values);
        } else {
          EVERYPAIR_UNROLLED
          for (int k = 0; k < kAhead; ++k) {
            if (next + k < end) run[row].add(values[k]);
          }
        }
      }
    }
  }
};

// What a batch of a spatial plan left, as NearWork describes it.
struct NearPartials {
  const void* values;
  int channels;  // of the kernel
  int sides;
  const Segment* segments;
  ListRooms rooms;
  const std::uint32_t* rows;  // at each place of the batch
  std::int64_t places;
};

// A CPU has a thread for each place. A GPU has one for each of its cells, since they lie apart.
template <class Cell>
struct GatherSegments {
  Cell* cells;
  CellLayout layout;
  NearPartials partials;
  double column_sign;  // of outputs

  std::int64_t threads() const { return partials.places * (kOnHost ? 1 : layout.cells); }

  EVERYPAIR_FUNCTION void operator()(std::int64_t n) const {
#ifndef __CUDA_ARCH__
    // The rows are scattered, and a CPU would wait for each cell.
    constexpr int kAhead = 8;
    for (int which = 0; which < layout.cells && n + kAhead < partials.places; ++which) {
      __builtin_prefetch(cells + layout.place(partials.rows[n + kAhead], which), 1);
    }
#endif
    const int first_cell = kOnHost ? 0 : static_cast<int>(n / partials.places);
    gather(n - first_cell * partials.places, first_cell, kOnHost ? layout.cells : first_cell + 1);
  }

  EVERYPAIR_FUNCTION void gather(std::int64_t place, int first_cell, int end_cell) const {
    const std::int64_t cluster = partials.rooms.first_cluster + place / kClusterRows;
    const std::uint32_t row = partials.rows[place];
    for (std::int64_t k = 0, room = partials.rooms.segments_of(cluster); k < room; ++k) {
      const std::int64_t segment = partials.rooms.segment(cluster, k);
      if (partials.segments[segment].count == 0) return;
      const std::int64_t first = segment * partials.sides * partials.channels * kClusterRows + place % kClusterRows;
      for (int which = first_cell; which < end_cell; ++which) {
        const bool rows_side = which >= layout.channels;
        const std::int64_t at = first + (rows_side ? which - layout.channels : which) * kClusterRows;
        Cell cell = cells[layout.place(row, which)];
        cell.add(value_at(at));
        if (partials.sides == 2 && !rows_side) {
          cell.add((which < layout.outputs ? column_sign : 1) * value_at(at + partials.channels * kClusterRows));
        }
        cells[layout.place(row, which)] = cell;
      }
    }
  }

  EVERYPAIR_FUNCTION double value_at(std::int64_t at) const {
    return layout.single ? static_cast<const float*>(partials.values)[at]
                         : static_cast<const double*>(partials.values)[at];
  }
};

// One thread for each cell of the saved bands.
template <class Cell>
struct MergeBands {
  Cell* cells;
  const Cell* saved;
  const std::int64_t* bands;
  std::int64_t band_cells;

  EVERYPAIR_FUNCTION void operator()(std::int64_t k) const {
    cells[bands[k / band_cells] * band_cells + k % band_cells].merge(saved[k]);
  }
};

// One thread for each cell. Values lie channel by channel.
template <class Cell>
struct FinishCells {
  const Cell* cells;
  CellLayout layout;
  double sign;
  bool takes_infinity;
  void* values;
  double* shares;  // what each row adds to each total; null where there are none
  double share_weight;
  double* not_finite;  // set to 1 by a value that is not finite

  EVERYPAIR_FUNCTION void operator()(std::int64_t k) const {
    const std::int64_t row = k / kBandRows / layout.cells * kBandRows + k % kBandRows;
    const auto which = static_cast<int>(k / kBandRows % layout.cells);
    if (row >= layout.rows) return;
    double value = cells[k].value();
    const int total = layout.cells > layout.channels ? which - layout.channels : which;
    if (shares != nullptr && total >= 0 && total < layout.outputs) {
      shares[total * layout.rows + row] = share_weight * value;
    }
    if (which >= layout.channels) return;
    const bool is_nan = (bits_of(value) & ~kSignBit) > kInfinityBits;
    if (!is_nan) value *= sign;
    if (layout.single) {
      value = static_cast<float*>(values)[which * layout.rows + row] = static_cast<float>(value);
    } else {
      static_cast<double*>(values)[which * layout.rows + row] = value;
    }
    if (is_nan || (!takes_infinity && (bits_of(value) & ~kSignBit) == kInfinityBits)) fresh_store(not_finite, 1);
  }
};

// One level of a tree of fixed shape: adds up runs of each of several lists. The totals need no more, since what they
// add is already the same on every run, and a level rounds once.
struct AddRuns {
  static constexpr int kRun = 64;
  static constexpr int kAhead = 16;

  const double* terms;
  std::int64_t length;
  double* sums;

  EVERYPAIR_FUNCTION static std::int64_t runs(std::int64_t length) { return (length + kRun - 1) / kRun; }

  EVERYPAIR_FUNCTION void operator()(std::int64_t run) const {
    const double* list = terms + run / runs(length) * length;
    const std::int64_t first = run % runs(length) * kRun;
    Bins sum;
    for (std::int64_t next = first; next < first + kRun; next += kAhead) {
      double values[kAhead];
      for (int k = 0; k < kAhead; ++k) values[k] = next + k < length ? list[next + k] : 0;
      sum.add_all(values);
    }
    sums[run] = sum.value();
  }
};

}  // namespace everypair::detail
