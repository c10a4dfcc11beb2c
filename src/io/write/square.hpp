// A condensed matrix as its square, in bounded memory.
#pragma once
#include <functional>

#include "everypair/core/sink.hpp"

namespace everypair::detail {

// Fills the array with the condensed values from a place onwards.
using CondensedReader = std::function<void(std::int64_t first, const Array& into)>;

Shape square_shape(Shape condensed);

// Writes stripes of whole rows, in order; each reads at ascending places. An empty `diagonal` stands for zeros.
void write_square(const Shape& condensed, const Array& diagonal, const CondensedReader& read, Sink& sink,
                  std::int64_t stripe_bytes = 128 << 20);

}  // namespace everypair::detail
