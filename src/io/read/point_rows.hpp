// Puts the columns of a position side by side, row by row.
#pragma once
#include <span>

#include "everypair/io/read/array_file.hpp"

namespace everypair::detail {

struct FieldItem {
  int field = 0;
  std::int64_t item = 0;
};

// What holds such an element in a PointSet as it is; nothing for integers and long doubles.
std::optional<Type> point_type(const Element& element);

// Of items that all have this `point_type`. Where they lie so in memory or in a mapped file, nothing is copied.
Array rows_of_reals(const std::shared_ptr<ArrayFile>& array, std::span<const FieldItem> items, Type type);

// Room for so many values, unless no memory has it.
Array allocate_points(Type type, std::int64_t rows, std::int64_t dimensions, const std::string& file);

// The columns are equally long, and f32 or f64 as `rows` is.
void interleave(std::span<const Array> columns, const Array& rows);

}  // namespace everypair::detail
