// Calls as chewBBACA, EnteroBase and GrapeTree write them, and plain integers.
#include "everypair/io/read/slot_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kLeastHashedCallDigits = 16;
constexpr std::uint64_t kFirstLargeCall = 1 << 15;

struct SignedInteger {
  std::uint64_t bits = 0;
  bool is_negative = false;
};

// Also with a fraction of zeros, as pandas writes a column that has gaps.
std::optional<SignedInteger> parse_slot_integer(std::string_view cell) {
  SignedInteger integer;
  if (parse_exactly(cell, integer.bits)) return integer;
  if (const std::size_t point = cell.find('.'); point != cell.npos) {
    const bool is_whole = cell.find_first_not_of('0', point + 1) == cell.npos;
    if (is_whole) return parse_slot_integer(cell.substr(0, point));
  }
  std::int64_t value = 0;
  if (!parse_exactly(cell, value)) {
    // As NumPy's savetxt writes it.
    const double real = cell.find_first_of("eE+") != cell.npos ? parse_number(cell).value_or(NAN) : NAN;
    if (!(std::abs(real) <= 0x1p53) || real != std::floor(real)) return std::nullopt;
    value = static_cast<std::int64_t>(real);
  }
  return SignedInteger{static_cast<std::uint64_t>(value), value < 0};
}

bool is_hashed_call(std::string_view cell) {
  return cell.size() >= kLeastHashedCallDigits &&
         std::ranges::all_of(cell, [](char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); });
}

// chewBBACA marks an allele that it has inferred, and one that its server does not know yet.
std::string_view without_call_marks(std::string_view cell) {
  if (cell.size() > 4 && equal_in_any_case(cell.substr(0, 4), "INF-")) cell.remove_prefix(4);
  if (cell.starts_with('*')) cell.remove_prefix(1);
  return cell;
}

}  // namespace

bool is_slot_value(std::string_view cell) {
  cell = without_call_marks(cell);
  return is_hashed_call(cell) || parse_number(cell).has_value();
}

bool is_missing_call(std::string_view cell) {
  static constexpr std::array<std::string_view, 13> kCodes{"-",    "LNF",   "ASM",   "ALM",   "NIPH", "NIPHEM", "PLNF",
                                                           "PAMA", "PLOT3", "PLOT5", "LOTSC", "N",    "?"};
  return is_missing(cell) ||
         std::ranges::any_of(kCodes, [&](std::string_view code) { return equal_in_any_case(cell, code); });
}

std::uint64_t SlotValues::code_of_large_call(std::int64_t slot, std::string name) {
  std::ranges::transform(name, name.begin(), to_lower);
  name.append(reinterpret_cast<const char*>(&slot), sizeof(std::uint32_t));
  const std::int64_t place = names_.place(name);
  if (place == std::ssize(codes_)) codes_.push_back(large_calls_[slot]++);
  return kFirstLargeCall + codes_[place];
}

SlotValues::Fault SlotValues::set_integer(std::int64_t slot, std::uint64_t bits, bool is_negative) {
  if (kind_ == SlotKind::counts && is_negative) return Fault::negative;
  if (kind_ == SlotKind::alleles && is_negative) bits = 0;
  if (kind_ == SlotKind::alleles && bits >= kFirstLargeCall) bits = code_of_large_call(slot, std::to_string(bits));
  row_[slot] = bits + bias_;
  return Fault::none;
}

SlotValues::Fault SlotValues::set_call(std::int64_t slot, std::string_view cell) {
  row_[slot] = 0;
  const std::string_view call = without_call_marks(cell);
  if (is_hashed_call(call)) {
    if (call.find_first_not_of('0') != call.npos) row_[slot] = code_of_large_call(slot, std::string(call));
    return Fault::none;
  }
  if (is_missing_call(cell)) return Fault::none;
  if (const auto integer = parse_slot_integer(call)) return set_integer(slot, integer->bits, integer->is_negative);
  return call.find('.') != call.npos && parse_number(call) ? Fault::no_integer : Fault::unknown_code;
}

SlotValues::Fault SlotValues::set(std::int64_t slot, std::string_view cell) {
  if (std::uint64_t bits = 0; cell.size() < kLeastHashedCallDigits && parse_exactly(cell, bits)) {
    return set_integer(slot, bits, false);
  }
  if (kind_ == SlotKind::alleles) return set_call(slot, cell);
  const std::optional<SignedInteger> integer = parse_slot_integer(cell);
  return integer ? set_integer(slot, integer->bits, integer->is_negative) : Fault::no_integer;
}

SlotValues::Fault SlotValues::set(std::int64_t slot, const Values& values, std::int64_t row, std::int64_t item) {
  if (values.element.is_text()) return set(slot, trim(values.text(row, item)));
  if (values.element.is_integer()) {
    const std::uint64_t bits = values.integer(row, item);
    return set_integer(slot, bits, values.element.kind == Element::Kind::signed_integer && bits >> 63 != 0);
  }
  const double number = values.number(row, item);
  if (kind_ == SlotKind::alleles && std::isnan(number)) return set_integer(slot, 0, false);
  if (!(std::abs(number) <= 0x1p53) || number != std::floor(number)) return Fault::no_integer;
  return set_integer(slot, static_cast<std::uint64_t>(static_cast<std::int64_t>(number)), number < 0);
}

bool SlotValues::set_plain_row(const Values& values, std::int64_t row) {
  const Element& element = values.element;
  if (!element.is_integer() || element.swapped) return false;
  std::uint64_t seen = 0;
  const auto copy = [&]<class Signed>(Signed /*zero*/) {
    const std::uint64_t mask =
        element.kind == Element::Kind::signed_integer ? ~std::uint64_t{0} : std::make_unsigned_t<Signed>(-1);
    const std::byte* from = values.at(row, 0);
    for (std::uint64_t& value : row_) {
      Signed stored = 0;
      std::memcpy(&stored, std::exchange(from, from + values.item_step), sizeof stored);
      value = (static_cast<std::uint64_t>(stored) & mask) + bias_;  // NOLINT(bugprone-signed-char-misuse)
      seen |= value;
    }
  };
  if (element.size <= 2) element.size == 1 ? copy(std::int8_t{}) : copy(std::int16_t{});
  if (element.size > 2) element.size == 4 ? copy(std::int32_t{}) : copy(std::int64_t{});
  return kind_ == SlotKind::hashes || seen < (kind_ == SlotKind::alleles ? kFirstLargeCall : kMostCountTotal);
}

void SlotValues::expect(const Element& element) {
  if (kind_ != SlotKind::hashes || element.kind != Element::Kind::signed_integer || element.size == 8) return;
  bias_ = std::uint64_t{1} << (8 * element.size - 1);
}

void SlotValues::widen(Type type) {
  const Array narrow = values_.finish(type_);
  const std::size_t from = size_of(type_);
  const std::size_t to = size_of(type);
  type_ = type;
  if (narrow.size() == 0) return;
  static_assert(std::endian::native == std::endian::little);
  std::byte* const wide = values_.extend(narrow.size() * to);
  std::memset(wide, 0, narrow.size() * to);
  const std::byte* const bytes = narrow.bytes().data();
  for (std::int64_t n = 0; n < narrow.size(); ++n) std::memcpy(wide + n * to, bytes + n * from, from);
}

bool SlotValues::add_row() {
  std::uint64_t seen = 0;
  std::uint64_t total = 0;
  for (const std::uint64_t value : row_) {
    seen |= value;
    total += value;
  }
  if (kind_ == SlotKind::counts && std::max(seen, total) > kMostCountTotal) return false;
  const Type needed = seen >> 16 != 0  ? (seen >> 32 != 0 ? Type::u64 : Type::u32)
                      : seen >> 8 != 0 ? Type::u16
                                       : Type::u8;
  if (needed > type_) widen(needed);
  with_type(type_, [&]<class T>(T) {
    auto* const to = reinterpret_cast<T*>(values_.extend(row_.size() * sizeof(T)));
    std::ranges::transform(row_, to, [](std::uint64_t value) { return static_cast<T>(value); });
  });
  ++rows_;
  return true;
}

SlotSet SlotValues::finish() { return {rows_, std::ssize(row_), values_.finish(type_)}; }

}  // namespace everypair::detail
