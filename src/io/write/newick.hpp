// The single-linkage dendrogram of a spanning tree, in Newick's format.
#pragma once
#include "everypair/io/output.hpp"

namespace everypair::detail {

// `tree` has the edges in ascending order, and the number of rows as its width. A forest gives a tree a line.
void write_newick(const std::string& path, const Result& tree, const Presentation& presentation);

}  // namespace everypair::detail
