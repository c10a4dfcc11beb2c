// Parses the Python dictionary at the start of a .npy file.
#include "everypair/io/npy_header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "everypair/core/fail.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/utf8.hpp"

namespace everypair::detail {
namespace {

class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view text, bool is_latin1, const std::string& path)
      : rest_(text), is_latin1_(is_latin1), path_(path) {}

  NpyHeader parse() {
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string key = quoted();
      expect(":");
      if (key == "descr" && header_.fields.empty()) {
        description();
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
        has_order = true;
      } else if (key == "shape") {
        header_.shape = tuple();
        has_shape = true;
      } else {
        damaged();
      }
      accept(",");
    }
    if (header_.fields.empty() || !has_order || !has_shape) damaged();
    return header_;
  }

  std::int64_t product(std::int64_t first, const std::vector<std::int64_t>& others) const {
    for (const std::int64_t factor : others) {
      if (__builtin_mul_overflow(first, factor, &first)) refuse("{}: the .npy header gives an impossible size", path_);
    }
    return first;
  }

 private:
  [[noreturn]] void damaged() const { refuse("{}: the .npy header is damaged", path_); }

  bool accept(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  std::string quoted() {
    accept("u");
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    std::string text;
    while (!rest_.starts_with(quote)) {
      const char c = take_character();
      if (c == '\\') {
        append_utf8(text, take_escape());
      } else if (is_latin1_) {
        append_utf8(text, static_cast<unsigned char>(c));
      } else {
        text.push_back(c);
      }
    }
    rest_.remove_prefix(1);
    return text;
  }

  char take_character() {
    if (rest_.empty() || rest_.front() == '\0') damaged();
    return std::exchange(rest_, rest_.substr(1)).front();
  }

  // What follows a backslash, as Python's repr writes it.
  std::uint32_t take_escape() {
    const char c = take_character();
    const std::size_t digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (digits == 0) return c == 't' ? '\t' : c == 'n' ? '\n' : c == 'r' ? '\r' : static_cast<unsigned char>(c);
    std::uint32_t code = 0;
    if (rest_.size() < digits ||
        std::from_chars(rest_.data(), rest_.data() + digits, code, 16).ptr != rest_.data() + digits || code == 0) {
      damaged();
    }
    rest_.remove_prefix(digits);
    return code;
  }

  // 'name', or ('title', 'name'), whose title may also be a number.
  std::string field_name() {
    if (!accept("(")) return quoted();
    if (rest_.find_first_of("'\"") < rest_.find(',')) {
      accept("b");
      quoted();
    } else {
      rest_.remove_prefix(std::min(rest_.find(','), rest_.size()));
    }
    expect(",");
    std::string name = quoted();
    expect(")");
    return name;
  }

  std::vector<std::int64_t> tuple() {
    std::vector<std::int64_t> sizes;
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) damaged();
      rest_.remove_prefix(end - rest_.data());
      sizes.push_back(size);
      accept("L");
      accept(",");
    }
    return sizes;
  }

  Element element(const std::string& code) const {
    if (code.size() >= 2 && code[1] == 'O') {
      refuse("{}: the array holds pickled Python objects; save it with a type of number or of string", path_);
    }
    const std::optional<Element> known = element_of_code(code);
    if (!known) damaged();
    return *known;
  }

  void add(NpyField field, bool is_padding) {
    field.offset = header_.record_bytes;
    const std::int64_t bytes = product(field.items, {field.element.size});
    if (__builtin_add_overflow(field.offset, bytes, &header_.record_bytes)) damaged();
    if (!is_padding) header_.fields.push_back(std::move(field));
  }

  void description() {
    if (!accept("[")) return add({"", element(quoted())}, false);
    while (!accept("]")) {
      expect("(");
      NpyField field{field_name()};
      expect(",");
      if (accept("[")) refuse("{}: the field '{}' has fields of its own; save a flat array", path_, field.name);
      field.element = element(quoted());
      if (accept(",")) field.items = product(1, tuple());
      expect(")");
      accept(",");
      add(field, field.name.empty());
    }
  }

  std::string_view rest_;
  bool is_latin1_;
  const std::string& path_;
  NpyHeader header_;
};

}  // namespace

std::optional<Element> element_of_code(std::string_view code) {
  using Kind = Element::Kind;
  std::int32_t size = 0;
  if (code.size() < 3 || std::from_chars(&code[2], code.data() + code.size(), size).ec != std::errc() || size < 0) {
    return std::nullopt;
  }
  Element element{Kind::other, size, code[0] == (std::endian::native == std::endian::little ? '>' : '<')};
  element.is_truth = code[1] == 'b';
  const bool word = size == 1 || size == 2 || size == 4 || size == 8;
  if ((code[1] == 'u' || code[1] == 'b') && word) element.kind = Kind::unsigned_integer;
  if (code[1] == 'i' && word) element.kind = Kind::signed_integer;
  if (code[1] == 'f' && size > 1 && (word || size == sizeof(long double))) element.kind = Kind::real;
  if (code[1] == 'S') element.kind = Kind::bytes;
  if (code[1] == 'U') element = {Kind::utf32, element.size * 4, element.swapped};
  return element;
}

NpyHeader parse_npy_header(std::string_view file, const std::string& path) {
  constexpr std::int64_t kLengthAt = 8;
  if (!file.starts_with(kNpyMagic) || std::ssize(file) < kLengthAt + 4) refuse("{}: not a whole .npy file", path);
  const int version = static_cast<unsigned char>(file[kNpyMagic.size()]);
  if (version < 1 || version > 3) refuse("{}: version {} of the .npy format is unknown", path, version);

  const std::int64_t start = kLengthAt + (version == 1 ? 2 : 4);
  std::int64_t length = 0;
  for (std::int64_t at = start - 1; at >= kLengthAt; --at) length = length * 256 + static_cast<unsigned char>(file[at]);
  if (length > kMaxNpyHeaderBytes) {
    refuse("{}: the .npy header claims {} bytes; the limit is {}", path, length, kMaxNpyHeaderBytes);
  }
  if (start + length > std::ssize(file)) refuse("{}: the file is cut short within its .npy header", path);

  NpyHeaderParser parser(file.substr(start, length), version < 3, path);
  NpyHeader header = parser.parse();
  header.data_offset = start + length;
  const std::int64_t promised = parser.product(header.record_bytes, header.shape);
  const std::int64_t present = std::ssize(file) - header.data_offset;
  if (promised != present) {
    refuse("{}: the .npy header promises {} bytes of data, but the file holds {}: {}", path, promised, present,
           present < promised ? "it is cut short" : "it may hold several arrays");
  }
  return header;
}

}  // namespace everypair::detail
