// The header of a NumPy .npy file.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace everypair::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// How one value is stored.
struct Element {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, real, bytes, utf32, other };

  Kind kind = Kind::other;
  std::int64_t size = 0;
  bool swapped = false;   // in the other byte order than this machine's
  bool is_truth = false;  // an integer that stands for false or true

  bool is_integer() const { return kind == Kind::unsigned_integer || kind == Kind::signed_integer; }
  bool is_number() const { return is_integer() || kind == Kind::real; }
  bool is_text() const { return kind == Kind::bytes || kind == Kind::utf32; }
};

// From one of NumPy's codes, such as <f8 or |S12.
std::optional<Element> element_of_code(std::string_view code);

struct NpyField {
  std::string name;  // empty in a plain array
  Element element;
  std::int64_t items = 1;   // more in a field that is itself an array
  std::int64_t offset = 0;  // within a record
};

struct NpyHeader {
  std::vector<NpyField> fields;
  std::int64_t record_bytes = 0;
  std::vector<std::int64_t> shape;
  bool fortran_order = false;
  std::int64_t data_offset = 0;
};

// `file` is the whole file. Refuses, in the name of `path`, a damaged header or one that does not match the file's
// size.
NpyHeader parse_npy_header(std::string_view file, const std::string& path);

}  // namespace everypair::detail
