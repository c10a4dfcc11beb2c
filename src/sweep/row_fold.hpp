// A fold with a result for each row, which ranks can therefore split among themselves: each row has an owner.
#pragma once
#include <algorithm>
#include <vector>

#include "everypair/core/result.hpp"
#include "everypair/core/tiles.hpp"

namespace everypair::detail {

using RowRange = Tiles;

// The runs of rows in which such a fold travels, is saved and is written. Each rank owns consecutive ones.
struct RowPieces {
  std::int64_t rows = 0;
  std::int64_t size = 1;

  // One for each rank, unless they would be too small to repay a message or too large to copy. Each starts at a
  // multiple of `grain`.
  static RowPieces for_ranks(std::int64_t rows, std::int64_t row_bytes, int ranks, std::int64_t grain = 1) {
    constexpr std::int64_t kLeastBytes = 64 << 10;
    constexpr std::int64_t kMostBytes = 4 << 20;
    const std::int64_t size = std::clamp((rows + ranks - 1) / ranks, kLeastBytes / row_bytes, kMostBytes / row_bytes);
    return {rows, std::max<std::int64_t>((size + grain - 1) / grain, 1) * grain};
  }

  std::int64_t count() const { return (rows + size - 1) / size; }
  RowRange operator[](std::int64_t piece) const { return rows_of({piece, piece + 1}); }
  RowRange rows_of(Tiles pieces) const {
    return {std::min(pieces.first * size, rows), std::min(pieces.end * size, rows)};
  }

  int owner(std::int64_t piece, int ranks) const { return static_cast<int>(piece * ranks / count()); }
  Tiles owned_by(int rank, int ranks) const {
    return {(rank * count() + ranks - 1) / ranks, ((rank + 1) * count() + ranks - 1) / ranks};
  }
};

// The other face of a Fold. Its ranges are whole pieces.
class RowFold {
 public:
  virtual ~RowFold() = default;
  virtual RowPieces pieces(int ranks) const = 0;

  // As Fold::save, and for Fold::absorb. Empty where nothing touched these rows.
  virtual State save_rows(RowRange rows) = 0;
  virtual void clear_rows(RowRange rows) = 0;

  // These three take the place of `finish` and `result`. First each owner sums up its rows in a few bytes.
  virtual State summarize(RowRange /*own*/) { return {}; }

  // The whole result but for its columns. The root passes every rank's summary, and the others none.
  virtual Result outline(const std::vector<State>& summaries) = 0;

  // The columns of these rows, on the device or the host. They last until the next call.
  virtual std::vector<Array> finish_rows(RowRange rows) = 0;
};

}  // namespace everypair::detail
