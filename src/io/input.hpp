// What a reader is given: the path of a file, or arrays in a caller's memory, which are read as those of a file are.
#pragma once
#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/io/npy_header.hpp"

namespace everypair::detail {

struct OpenedInput;
struct VectorFile;

// Values which the caller keeps alive and which are never changed. Steps are in bytes, of either sign. Of those on the
// device, a reader takes only the name and the shape.
struct MemoryField {
  std::string name;  // empty in a plain array
  Element element;
  std::int64_t items = 1;  // a row
  const std::byte* data = nullptr;
  std::int64_t row_step = 0;
  std::int64_t item_step = 0;
  Place place = Place::host;
};

struct Input {
  Input() = default;

  template <std::convertible_to<std::string> Path>
  Input(const Path& path) : name(path) {}

  bool is_file() const { return fields.empty() && !vectors; }

  std::string name;  // the path; else what messages call it
  std::int64_t rows = 0;
  std::vector<MemoryField> fields;
  std::vector<Array> columns;  // where set, the fields' values, as floats or doubles on the device; for `sum` alone
  std::vector<std::string> bit_names;         // where the vectors were joined from a named column for each bit
  std::shared_ptr<const VectorFile> vectors;  // for `read_bits` alone, from an earlier call of it
  std::function<OpenedInput()> reopen;        // where set, stands for the path, which has been opened before
};

}  // namespace everypair::detail
