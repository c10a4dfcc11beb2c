// Rows of binary values, whether .npy, .npz, HDF5 or a caller's memory holds them.
#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/io/input.hpp"
#include "everypair/io/read/byte_stream.hpp"

namespace everypair::detail {

// A plain array is one field with no name.
struct ArrayField {
  std::string name;
  Element element;
  std::int64_t items = 1;  // a row
};

// Some rows of a field, in memory.
struct Values {
  Element element;
  const std::byte* data = nullptr;
  std::int64_t row_step = 0;
  std::int64_t item_step = 0;
  bool has_pointers = false;  // to strings, which have no fixed length

  const std::byte* at(std::int64_t row, std::int64_t item) const { return data + row * row_step + item * item_step; }

  // One item of the first rows, which must be numbers, as the f32 or f64 of `to`.
  void convert(std::int64_t item, const Array& to) const;

  double number(std::int64_t row, std::int64_t item) const;

  // An integer's bits, with the sign extended.
  std::uint64_t integer(std::int64_t row, std::int64_t item) const;

  // Text as UTF-8; a number in the fewest digits.
  std::string text(std::int64_t row, std::int64_t item) const;
};

class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  // They last until the next call for the same field.
  virtual Values values(int field, std::int64_t first, std::int64_t count) = 0;

  // Whether values last as long as this object, and cost nothing to ask for.
  virtual bool is_mapped() const { return false; }

  // Makes it so where the file allows, and says whether it is.
  virtual bool map() { return is_mapped(); }

  // How many rows to ask for at a time.
  std::int64_t block_rows() const;

  std::string name;
  std::int64_t rows = 0;
  std::vector<ArrayField> fields;
  bool is_shared = false;  // any rank can open it by its path
};

// An input by its content: one of the two is set.
struct OpenedInput {
  std::shared_ptr<ArrayFile> array;
  std::optional<ByteStream> text;
};

// `wants_field` is set where one field will be picked by name, which makes a group of any datasets readable.
OpenedInput open_input(const Input& given, bool wants_field, const Warn& warn);

std::unique_ptr<ArrayFile> open_npy(const Array& bytes, const std::string& name);
std::unique_ptr<ArrayFile> open_npz(const Array& bytes, const std::string& file, const std::string& inner_path,
                                    bool wants_field);
std::unique_ptr<ArrayFile> open_hdf5(const std::string& file, const std::string& inner_path, bool wants_field);

}  // namespace everypair::detail
