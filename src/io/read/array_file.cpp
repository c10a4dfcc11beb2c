// Stored values as numbers and as text.
#include "everypair/io/read/array_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "everypair/io/read/utf8.hpp"

namespace everypair::detail {
namespace {

struct StoredHalf {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
    return (bits >> 15) != 0 ? -size : size;
  }
};

template <class Stored>
Stored load_stored(const std::byte* from, bool swapped) {
  std::array<std::byte, sizeof(Stored)> reversed;
  if (swapped) std::reverse_copy(from, from + sizeof(Stored), reversed.begin());
  Stored value;
  std::memcpy(&value, swapped ? reversed.data() : from, sizeof value);
  return value;
}

template <class Action>
auto with_stored_integer(const Element& element, Action action) {
  const bool is_signed = element.kind == Element::Kind::signed_integer;
  switch (element.size) {
    case 1: return is_signed ? action(std::int8_t{}) : action(std::uint8_t{});
    case 2: return is_signed ? action(std::int16_t{}) : action(std::uint16_t{});
    case 4: return is_signed ? action(std::int32_t{}) : action(std::uint32_t{});
    default: return is_signed ? action(std::int64_t{}) : action(std::uint64_t{});
  }
}

template <class Action>
auto with_stored_number(const Element& element, Action action) {
  if (element.is_integer()) return with_stored_integer(element, action);
  switch (element.size) {
    case 2: return action(StoredHalf{});
    case 4: return action(float{});
    case 8: return action(double{});
    default: return action(0.0L);
  }
}

template <class Real>
void convert_values(const Values& values, std::int64_t item, std::span<Real> to) {
  with_stored_number(values.element, [&](auto zero) {
    const std::byte* const first = values.at(0, item);
    const std::int64_t step = values.row_step;
    const bool swapped = values.element.swapped;
    for (std::int64_t row = 0; row < std::ssize(to); ++row) {
      to[row] = static_cast<Real>(static_cast<double>(load_stored<decltype(zero)>(first + row * step, swapped)));
    }
  });
}

}  // namespace

void Values::convert(std::int64_t item, const Array& to) const {
  if (to.type() == Type::f32) return convert_values(*this, item, to.as<float>());
  convert_values(*this, item, to.as<double>());
}

double Values::number(std::int64_t row, std::int64_t item) const {
  return with_stored_number(element, [&](auto zero) {
    return static_cast<double>(load_stored<decltype(zero)>(at(row, item), element.swapped));
  });
}

std::uint64_t Values::integer(std::int64_t row, std::int64_t item) const {
  return with_stored_integer(element, [&](auto zero) {
    return static_cast<std::uint64_t>(load_stored<decltype(zero)>(at(row, item), element.swapped));
  });
}

std::string Values::text(std::int64_t row, std::int64_t item) const {
  using Kind = Element::Kind;
  if (element.kind == Kind::unsigned_integer) return std::to_string(integer(row, item));
  if (element.kind == Kind::signed_integer) return std::to_string(static_cast<std::int64_t>(integer(row, item)));
  if (element.kind == Kind::real) {
    const double value = number(row, item);
    return element.size <= 4 ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  }
  const std::byte* const start = at(row, item);
  if (has_pointers) return load_stored<const char*>(start, false);
  if (element.kind == Kind::bytes) {
    const char* const letters = reinterpret_cast<const char*>(start);
    return {letters, std::find(letters, letters + element.size, '\0')};
  }
  std::string text;
  for (std::int64_t offset = 0; element.kind == Kind::utf32 && offset < element.size; offset += 4) {
    const auto code = load_stored<std::uint32_t>(start + offset, element.swapped);
    if (code == 0) break;
    append_utf8(text, code);
  }
  return text;
}

std::int64_t ArrayFile::block_rows() const {
  // Mapped rows are passed over once a column, so they should stay in cache; a call to HDF5 should be worth its cost.
  const std::int64_t block_bytes = std::int64_t{1} << (is_mapped() ? 18 : 23);
  std::int64_t row_bytes = 1;
  for (const ArrayField& field : fields) row_bytes += field.items * field.element.size;
  return std::max<std::int64_t>(1, block_bytes / row_bytes);
}

}  // namespace everypair::detail
