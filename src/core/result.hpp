// What a job yields, in a form that any file format can take.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "everypair/core/state.hpp"

namespace everypair::detail {

// A result is a sequence of records. The layout says what their places mean.
enum class Layout : std::uint8_t {
  records,     // nothing: each is a line of the text
  rows,        // record n belongs to row n, so the column `i` is implied
  neighbours,  // `width` records a row, `i` implied; the first field is `j`, and -1 where there is none
  matrix,      // one field, `width` records a row
  condensed,   // one field, the pairs i < j of `width` rows in SciPy's order
};

// Row numbers are 64-bit, and text shows them as ids where there are any.
enum class Role : std::uint8_t { value, query_row, input_row };

struct Field {
  std::string name;
  Type type = Type::f64;
  Role role = Role::value;
};

struct Shape {
  static constexpr std::int64_t kUnknown = -1;

  Layout layout = Layout::records;
  std::vector<Field> fields;
  std::int64_t records = kUnknown;
  std::int64_t width = 0;
  std::vector<std::string> totals{};  // the names of a sum's, some of which may be no field's

  State save() const;
  static Shape restore(const State& saved);
};

// Consecutive records, one array a field.
struct Block {
  std::int64_t first = 0;  // the place of the first record; unused where their number is unknown
  std::vector<Array> columns;

  std::int64_t count() const { return columns.empty() ? 0 : columns.front().size(); }
};

struct Result {
  Shape shape;
  std::vector<Array> columns;
  Array totals;  // sums only, as the shape names them
  std::vector<std::string> warnings;
};

}  // namespace everypair::detail
