// Tables of numbers as the readers hand them over: whole, or as a source of rows.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/core/labels.hpp"

namespace everypair::detail {

// The columns that were asked for, in that order.
struct Table {
  std::int64_t rows = 0;
  std::vector<Array> columns;
  Labels ids;
};

// Columns that may be larger than memory. Every rank can read any rows.
class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual std::int64_t rows() const = 0;
  virtual std::vector<Type> types() const = 0;

  // One array a column. They may borrow the source's memory, and then last until the next call.
  virtual std::vector<Array> read(std::int64_t first, std::int64_t count) = 0;

  // Of all the values, so it may read them all.
  virtual std::uint64_t fingerprint() = 0;
};

}  // namespace everypair::detail
