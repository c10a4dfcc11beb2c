// A stripe of the square takes a short run from each row above it, and all of its own rows.
#include "everypair/io/write/square.hpp"

#include <algorithm>

namespace everypair::detail {

Shape square_shape(Shape condensed) {
  condensed.layout = Layout::matrix;
  condensed.records = condensed.width * condensed.width;
  return condensed;
}

void write_square(const Shape& condensed, const Array& diagonal, const CondensedReader& read, Sink& sink,
                  std::int64_t stripe_bytes) {
  const std::int64_t width = condensed.width;
  const Type type = condensed.fields.front().type;
  const auto place_of = [&](std::int64_t i, std::int64_t j) { return i * width - i * (i + 1) / 2 + j - i - 1; };
  const auto row_bytes = width * static_cast<std::int64_t>(size_of(type));
  const std::int64_t height = std::clamp<std::int64_t>(stripe_bytes / row_bytes, 1, width);
  const Array stripe(type, height * width);
  const Array run(type, height);
  with_type(type, [&]<class T>(T) {
    const std::span<T> cells = stripe.as<T>();
    const std::span<T> above = run.as<T>();
    for (std::int64_t top = 0; top < width; top += height) {
      const std::int64_t rows = std::min(height, width - top);
      for (std::int64_t i = 0; i < top; ++i) {
        read(place_of(i, top), run.slice(0, rows));
        for (std::int64_t row = 0; row < rows; ++row) cells[row * width + i] = above[row];
      }
      for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t i = top + row;
        for (std::int64_t other = 0; other < row; ++other) cells[row * width + top + other] = cells[other * width + i];
        cells[row * width + i] = diagonal.size() == 0 ? T{} : diagonal.as<T>()[i];
        read(place_of(i, i + 1), stripe.slice(row * width + i + 1, width - i - 1));
      }
      sink.write({.first = top * width, .columns = {stripe.slice(0, rows * width)}});
    }
  });
}

}  // namespace everypair::detail
