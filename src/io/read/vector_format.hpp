// For the layout detector: in which format rows write their vectors, and on which side of the label.
#pragma once
#include <vector>

#include "everypair/io/read/text_layout.hpp"

namespace everypair::detail {

// Of the cells of one column, which have no labels.
BitFormat find_cell_format(const std::vector<Line>& cells, const VectorHints& hints, const LineReader& lines);

struct VectorRows {
  BitFormat format = BitFormat::bits;
  Cut cut;
  std::size_t headings = 0;  // the first lines that are no vectors, damaged or not
  Line second_hash;          // where every label holds hex that could be the vector too: the first such
};

// Of lines that are neither comments nor empty. Refuses what can be read in two ways.
VectorRows find_vector_rows(const std::vector<Line>& sample, const VectorHints& hints, const LineReader& lines);

}  // namespace everypair::detail
