// A result of known size: each block goes straight to its place in a preallocated partial file.
#pragma once
#include <memory>

#include "everypair/io/write/container.hpp"

namespace everypair::detail {

// `no_room` is the cause of the error where the disk cannot hold the file: bad input before the work, else a failure.
std::unique_ptr<Output> make_placed_output(const OutputOptions& options, std::unique_ptr<Container> container,
                                           Ranks& ranks, Error::Cause no_room);

}  // namespace everypair::detail
