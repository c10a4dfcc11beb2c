// Leaves the rows of a search in their files, where each rank reads what it needs of them.
#pragma once
#include "everypair/front/search_input.hpp"

namespace everypair::detail {

// Collective. As `read_search`. But where the input is a plain array of a .npy or HDF5 file, and every rank sees the
// same files, each maps them for itself. Packed bits then keep the order in which they are stored.
Search read_search_in_place(const Call& call, SearchRequest request, Presentation& presentation);

// Of the rows that lie in mapped files.
std::int64_t mapped_bytes(const Comparison& comparison);

// For a job that does not run in panels: gives such bits words of their own in the usual order, unless `read_search`
// would have left them too. Returns whether it did.
bool copy_out_bits(Comparison& comparison, const BitOptions& options);

}  // namespace everypair::detail
