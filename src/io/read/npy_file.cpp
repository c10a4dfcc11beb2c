// Reads a .npy file in place.
#include "everypair/core/fail.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/array_file.hpp"

namespace everypair::detail {
namespace {

class NpyFile : public ArrayFile {
 public:
  NpyFile(const Array& bytes, const std::string& path) : bytes_(bytes) {
    const NpyHeader header = parse_npy_header(bytes.as_text(), path);
    const bool is_plain = header.fields.front().name.empty();
    const std::size_t dimensions = header.shape.size();
    if (dimensions == 0 || dimensions > (is_plain ? 2 : 1)) {
      refuse("{}: the array has {} dimensions; it needs {}", path, dimensions, is_plain ? "one or two" : "one");
    }
    name = path;
    rows = header.shape.front();
    if (rows > kMaxInputRows) refuse("{}: {} rows are more than the limit of {}", path, rows, kMaxInputRows);

    const std::int64_t records = dimensions == 2 ? header.shape.back() : 1;
    for (const NpyField& field : header.fields) {
      const std::int64_t items = records * field.items;
      if (items > kMaxInputWidth || field.element.size > kMaxLineBytes) {
        refuse("{}: a row holds more than the limit of {} values", path, kMaxInputWidth);
      }
      if (items == 0 || field.element.size == 0) continue;
      Values values{field.element, bytes.bytes().data() + header.data_offset + (rows == 0 ? 0 : field.offset),
                    header.record_bytes * records, field.element.size};
      if (header.fortran_order && dimensions == 2) {
        values.row_step = header.record_bytes;
        values.item_step = header.record_bytes * rows;
      }
      fields.push_back({field.name, field.element, items});
      values_.push_back(values);
    }
    if (fields.empty()) rows = 0;
  }

  Values values(int field, std::int64_t first, std::int64_t /*count*/) override {
    Values values = values_[field];
    values.data = values.at(first, 0);
    return values;
  }

  bool is_mapped() const override { return true; }

 private:
  Array bytes_;
  std::vector<Values> values_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_npy(const Array& bytes, const std::string& name) {
  return std::make_unique<NpyFile>(bytes, name);
}

}  // namespace everypair::detail
