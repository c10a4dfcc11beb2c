// Every metric and width. Bound by the second-level cache, from which a team of 128 rows reads a slab for each step.
#pragma once
#include "everypair/kernels/bits/cuda/double_buffer.hpp"
#include "everypair/kernels/bits/cuda/filter.hpp"

namespace everypair::detail::tensor {

struct WideCore {
  static constexpr int kWarps = 8;
  static constexpr int kRows = kWarps * kWarpRows;

  struct Shared {
    alignas(128) DoubleBuffer<WideSlab, kWarps>::Stages stages;
    RowState rows[kRows];
    Line lines[kWarps];
  };

  const WideSlab* queries;
  const WideSlab* input;
  Measure measure;
  int steps;  // 1, 2 or whole stages
  int known_steps;

  template <class Visitor>
  EVERYPAIR_DEVICE void run(Visitor& visitor, Shared& shared, const Area& area) const {
    const Filter<Visitor> filter{visitor, measure, area, shared.lines[warp()]};
    const RowNumber top = area.top() + warp() * kWarpRows;
    const WideSlab* own = queries + std::int64_t{min(top, area.end_row - 1) / kBlockColumns} * steps;
    RowState* rows = shared.rows + warp() * kWarpRows;
    bool open = false;
    if (lane() < kWarpRows) {
      const int weight = measure.depth - own[steps - 1].terms[top % kBlockColumns + lane()];
      rows[lane()] = filter.open(top + lane(), area.first_column, measure.factor == 2 ? weight : 0);
      open = !rows[lane()].test.shut();
    }
    if (__syncthreads_or(open) == 0) return;

    Reader reader{{shared.stages, input + std::int64_t{area.first_column / kBlockColumns} * steps},
                  static_cast<int>(area.blocks() * steps)};
    for (RowNumber column = area.first_column; column < area.end_column; column += kBlockColumns) {
      Products products;
      if (steps == 1) {
        take_steps<1>(products, own, top, 0, reader);
      } else if (steps == 2) {
        take_steps<2>(products, own, top, 0, reader);
      } else {
        int step = 0;
#pragma unroll 1
        do {
          take_steps<kStageSlabs>(products, own, top, step, reader);
          step += kStageSlabs;
        } while (step < steps);
      }
      filter.apply(products, Terms{reader.stage[reader.used - 1].terms}, rows, top, column);
    }
  }

  struct Reader {
    DoubleBuffer<WideSlab, kWarps> columns;
    int slabs_left;
    const WideSlab* stage = nullptr;
    int used = kStageSlabs;
  };

  // The rows' fragments come from the first-level cache, while the team waits for the columns.
  template <int kSteps>
  EVERYPAIR_DEVICE void take_steps(Products& products, const WideSlab* own, RowNumber top, int first,
                                   Reader& reader) const {
    Fragment fragments[kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) fragments[step] = load_fragment((own + first)[step], top);
    if (kSteps == kStageSlabs || reader.used == kStageSlabs) {
      reader.slabs_left -= kStageSlabs;
      reader.stage = reader.columns.next(reader.slabs_left > 0);
      reader.used = 0;
    }
    if (first < known_steps) {
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        if (first + step < known_steps) fragments[step] = fragments[step].complement();
      }
    }
    multiply(products, fragments, reader.stage, reader.used, first > 0);
    reader.used += kSteps;
  }
};

}  // namespace everypair::detail::tensor
