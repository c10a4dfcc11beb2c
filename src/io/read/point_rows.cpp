// Transposes by tiles, whose lines stay in the first cache on both sides.
#include "everypair/io/read/point_rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "everypair/core/growing_array.hpp"
#include "everypair/io/read/input_memory.hpp"

namespace everypair::detail {
namespace {

struct StoredColumn {
  const std::byte* first;
  std::int64_t step;
  bool swapped;
};

// Whether the values of a row follow each other, in this machine's byte order.
bool lie_side_by_side(const std::vector<StoredColumn>& columns, std::int64_t size) {
  auto place = reinterpret_cast<std::uintptr_t>(columns.front().first) - size;
  return std::ranges::all_of(columns, [&](const StoredColumn& column) {
    place += size;
    return reinterpret_cast<std::uintptr_t>(column.first) == place && column.step == columns.front().step &&
           !column.swapped;
  });
}

template <std::int64_t kSize>
void transpose(const std::vector<StoredColumn>& columns, std::int64_t rows, std::byte* to) {
  constexpr std::int64_t kTileSide = 32;
  const std::int64_t width = std::ssize(columns);
  for (std::int64_t top = 0; top < rows; top += kTileSide) {
    for (std::int64_t left = 0; left < width; left += kTileSide) {
      for (std::int64_t row = top; row < std::min(top + kTileSide, rows); ++row) {
        for (std::int64_t k = left; k < std::min(left + kTileSide, width); ++k) {
          std::byte* const value = to + (row * width + k) * kSize;
          std::memcpy(value, columns[k].first + row * columns[k].step, kSize);
          if (columns[k].swapped) std::reverse(value, value + kSize);
        }
      }
    }
  }
}

void copy_rows(const std::vector<StoredColumn>& columns, const Array& to) {
  const auto size = static_cast<std::int64_t>(size_of(to.type()));
  const std::int64_t rows = to.size() / std::ssize(columns);
  std::byte* const bytes = to.bytes().data();
  if (!lie_side_by_side(columns, size)) {
    return (size == 2 ? transpose<2> : size == 4 ? transpose<4> : transpose<8>)(columns, rows, bytes);
  }
  const std::int64_t row_bytes = size * std::ssize(columns);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::memcpy(bytes + row * row_bytes, columns.front().first + row * columns.front().step, row_bytes);
  }
}

std::vector<StoredColumn> stored_columns(ArrayFile& array, std::span<const FieldItem> items, std::int64_t first,
                                         std::int64_t count) {
  std::vector<std::optional<Values>> fields(array.fields.size());
  std::vector<StoredColumn> columns;
  columns.reserve(items.size());
  for (const auto& [field, item] : items) {
    const Values& values = fields[field] ? *fields[field] : fields[field].emplace(array.values(field, first, count));
    columns.push_back({values.at(0, item), values.row_step, values.element.swapped});
  }
  return columns;
}

}  // namespace

std::optional<Type> point_type(const Element& element) {
  if (element.kind != Element::Kind::real || element.size > 8) return std::nullopt;
  return element.size == 2 ? Type::u16 : element.size == 4 ? Type::f32 : Type::f64;
}

Array rows_of_reals(const std::shared_ptr<ArrayFile>& array, std::span<const FieldItem> items, Type type) {
  const std::int64_t width = std::ssize(items);
  const auto size = static_cast<std::int64_t>(size_of(type));
  if (array->is_mapped()) {
    const std::vector<StoredColumn> columns = stored_columns(*array, items, 0, array->rows);
    const StoredColumn& start = columns.front();
    if (lie_side_by_side(columns, size) && (start.step == width * size || array->rows == 1) &&
        reinterpret_cast<std::uintptr_t>(start.first) % size == 0) {
      return {type, array->rows * width, std::shared_ptr<void>(array, const_cast<std::byte*>(start.first)),
              Place::host};
    }
  }
  Array rows = allocate_points(type, array->rows, width, array->name);
  const std::int64_t block = array->is_mapped() ? array->rows : array->block_rows();
  for (std::int64_t first = 0; first < array->rows; first += block) {
    const std::int64_t count = std::min(block, array->rows - first);
    copy_rows(stored_columns(*array, items, first, count), rows.slice(first * width, count * width));
  }
  return rows;
}

Array allocate_points(Type type, std::int64_t rows, std::int64_t dimensions, const std::string& file) {
  check_memory(static_cast<double>(rows) * static_cast<double>(dimensions * size_of(type)), file);
  return {type, rows * dimensions};
}

void interleave(std::span<const Array> columns, const Array& rows) {
  std::vector<StoredColumn> stored;
  stored.reserve(columns.size());
  for (const Array& column : columns) {
    stored.push_back({column.bytes().data(), static_cast<std::int64_t>(size_of(column.type())), false});
  }
  copy_rows(stored, rows);
}

}  // namespace everypair::detail
