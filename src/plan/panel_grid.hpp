// Cuts the rows into panels, and the pairs into blocks that each need only a few of them.
//
// With queries, a block is a panel of queries and a panel of the input. One set has q * q panels, which are the points
// of an affine plane of prime order q. A block is one of its q * q + q lines, and any two panels lie on exactly one
// line. So a block is a job on one set of a q-th of the rows, which every kernel can do and in which each pair is met
// once. The price is that the pairs within a panel come in each of its q + 1 blocks, which adds a q-th to the work.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "everypair/sweep/row_fold.hpp"

namespace everypair::detail {

// The panels of the queries and of the input; in one set, q and q.
struct PanelLayout {
  std::int64_t down = 1;
  std::int64_t across = 1;

  // The name stands in a job's identity, from which a checkpoint tells its layout.
  std::string name() const;
  static std::optional<PanelLayout> named(const std::string& name);
};

// Panels in ascending order, of which only the last may be short. Their rows are numbered through, as `places`.
struct PanelList {
  RowPieces all;
  std::vector<std::int64_t> panels;

  std::int64_t rows() const;
  std::uint32_t panel_at(std::uint32_t place) const { return place / static_cast<std::uint32_t>(all.size); }
  std::uint32_t row_at(std::uint32_t place) const {
    return static_cast<std::uint32_t>(place + (panels[panel_at(place)] - panel_at(place)) * all.size);
  }
  std::optional<std::int64_t> place_of(std::int64_t row) const;
};

struct PanelBlock {
  PanelList rows;
  PanelList columns;     // in one set, the same
  bool repeats = false;  // the pairs within each of its panels belong to another block
};

class PanelGrid {
 public:
  // `queries` is 0 in one set. A panel of the rows that get results is a whole number of pieces of at most
  // `most_piece_rows`.
  PanelGrid(PanelLayout layout, std::int64_t queries, std::int64_t input, std::int64_t most_piece_rows);

  std::int64_t blocks() const { return layout_.down * (layout_.across + (one_set_ ? 1 : 0)); }

  // No block is larger than the first. One may have no pairs.
  PanelBlock block(std::int64_t number) const;

  const RowPieces& pieces() const { return pieces_; }

 private:
  PanelLayout layout_;
  bool one_set_;
  RowPieces pieces_;
  RowPieces rows_;
  RowPieces columns_;
};

std::int64_t next_prime(std::int64_t least);

}  // namespace everypair::detail
