// Parses 0 and 1 eight characters at a time, and hex by table.
#include "everypair/io/read/vector_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "characters are read a word at a time");

constexpr std::uint8_t kNoHexDigit = 16;
constexpr std::array<std::uint8_t, 256> kHexValues = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(kNoHexDigit);
  for (std::uint8_t value = 0; value < 16; ++value) {
    values["0123456789abcdef"[value]] = values["0123456789ABCDEF"[value]] = value;
  }
  return values;
}();

std::uint64_t eight_characters(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

bool is_bit(char c) { return c == '0' || c == '1'; }

std::string_view strip_pair(std::string_view text, char open, char close) {
  return text.size() >= 2 && text.front() == open && text.back() == close ? trim(text.substr(1, text.size() - 2))
                                                                          : text;
}

// A bit as a table of floats or of truth values has it; else -1.
int spelled_bit(std::string_view text) {
  if (equal_in_any_case(text, "true")) return 1;
  if (equal_in_any_case(text, "false")) return 0;
  double value = 0;
  if ((text[1] != '.' && text[2] != '+') || !parse_exactly(text, value)) return -1;
  return value == 0 ? 0 : value == 1 ? 1 : -1;
}

}  // namespace

std::string_view hex_digits(std::string_view text) {
  if (text.starts_with("hash=")) text.remove_prefix(5);
  if (text.starts_with("0x") || text.starts_with("0X") || text.starts_with("\\x")) text.remove_prefix(2);
  return text;
}

bool VectorParser::parse(BitFormat format, std::string_view text) {
  width_ = 0;
  text = trim(text);
  if (text.starts_with('"') && text.find('"', 1) == text.size() - 1) text = strip_pair(text, '"', '"');
  bool parsed = false;
  switch (format) {
    case BitFormat::bits: parsed = parse_bits(strip_pair(text, '[', ']')); break;
    case BitFormat::uint64: parsed = parse_uint64(text); break;
    case BitFormat::fps: parsed = parse_hex(text, true); break;
    default: parsed = parse_hex(hex_digits(text), false);
  }
  return parsed && (width_ > 0 || reject("the vector is missing"));
}

bool VectorParser::reject(std::string fault) {
  fault_ = std::move(fault);
  return false;
}

// Clears only the last word, which alone a parser may leave partly written.
bool VectorParser::make_room(std::int64_t bits) {
  if (bits > kMaxInputWidth)
    return reject(fmt::format("the vector is wider than the limit of {} bits", kMaxInputWidth));
  words_.resize(bits / 64 + 1);
  words_[bits / 64] = 0;
  return true;
}

bool VectorParser::parse_bits(std::string_view text) {
  if (text.starts_with("0b")) text.remove_prefix(2);
  if (!make_room(std::ssize(text))) return false;
  if (text.size() > 1 && !is_bit(text[1])) return parse_separated_bits(text);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(words_.data());
  std::uint64_t others = 0;
  std::size_t at = 0;
  for (; at + 8 <= text.size(); at += 8) {
    const std::uint64_t bits = eight_characters(&text[at]) ^ 0x3030303030303030;
    others |= bits & 0xfefefefefefefefe;
    bytes[at / 8] = static_cast<std::uint8_t>(bits * 0x0102040810204080 >> 56);
  }
  width_ = static_cast<std::int64_t>(at);
  if (others == 0 && add_group(text.substr(at))) return true;
  return parse_separated_bits(text);
}

bool VectorParser::add_group(std::string_view group) {
  for (const char c : group) {
    if (!is_bit(c)) return false;
    words_[width_ / 64] |= static_cast<std::uint64_t>(c - '0') << (width_ % 64);
    ++width_;
  }
  return true;
}

// Groups must be equally long and separated alike, or a label or a decimal comma could pass for bits.
bool VectorParser::parse_separated_bits(std::string_view text) {
  width_ = 0;
  std::fill(words_.begin(), words_.end(), 0);
  char separator = 0;
  std::int64_t group_width = 0;
  if (text.size() > 1 && is_separator(text[1])) {
    const std::uint64_t zeros = 0x0001000100010001U * (0x30 + (static_cast<std::uint64_t>(text[1]) << 8));
    while (text.size() > 8 && !is_separator(text[8])) {
      const std::uint64_t bits = eight_characters(text.data()) ^ zeros;
      if ((bits & 0xfffefffefffefffe) != 0) break;
      words_[width_ / 64] |= (bits * 0x1000200040008000 >> 60) << (width_ % 64);
      width_ += 4;
      separator = text[1];
      group_width = 1;
      text.remove_prefix(8);
    }
  }
  while (!text.empty()) {
    const std::size_t end = std::find_if(text.begin(), text.end(), is_separator) - text.begin();
    std::string_view group = strip_pair(text.substr(0, end), '"', '"');
    if (group.empty()) return reject("a bit is missing between two separators");
    const int spelled = group.size() > 2 ? spelled_bit(group) : -1;
    if (spelled >= 0) group = spelled == 1 ? "1" : "0";
    if (!add_group(group)) {
      const std::string_view stray = group.substr(group.find_first_not_of("01"), 1);
      if (group.size() == 1) return reject(fmt::format("{} is neither 0 nor 1", shown(stray)));
      return reject(fmt::format("{} in {} is neither 0 nor 1", shown(stray), shown(group)));
    }

    text.remove_prefix(end);
    char gap = ' ';
    for (bool has_mark = false; !text.empty() && is_separator(text.front()); text.remove_prefix(1)) {
      if (!is_blank(text.front()) && std::exchange(has_mark, true)) break;
      if (!is_blank(text.front()) || (text.front() == '\t' && !has_mark)) gap = text.front();
    }
    if (group_width == 0) {
      group_width = std::ssize(group);
      separator = gap;
    }
    if (std::ssize(group) != group_width || (gap != separator && !text.empty())) {
      return reject(
          "the groups of 0 and 1 are uneven, so one may be a label; add a header, and name the vectors with "
          "--column");
    }
  }
  return true;
}

bool VectorParser::parse_hex(std::string_view digits, bool low_bit_first) {
  if (!make_room(4 * std::ssize(digits))) return false;
  const auto value = [&](std::size_t at) { return kHexValues[static_cast<unsigned char>(digits[at])]; };
  unsigned seen = 0;
  for (std::size_t first = 0; first < digits.size(); first += 16) {
    const std::size_t count = std::min<std::size_t>(16, digits.size() - first);
    std::uint64_t word = 0;
#pragma GCC unroll 16
    for (std::size_t at = 0; at < count; ++at) {
      const unsigned digit = value(first + at);
      seen |= digit;
      word = word << 4 | digit;
    }
    word = __builtin_bswap64(word << (64 - 4 * count));
    words_[first / 16] = low_bit_first ? word : mirror_each_byte(word);
  }
  if ((seen & kNoHexDigit) != 0) {
    const std::string_view stray = digits.substr(digits.find_first_not_of("0123456789abcdefABCDEF"), 1);
    return reject(fmt::format("{} in {} is not a hex digit", shown(stray), shown(digits)));
  }
  if (low_bit_first && digits.size() % 2 != 0) return reject("a fingerprint needs an even number of hex digits");

  width_ = 4 * std::ssize(digits);
  return true;
}

bool VectorParser::parse_uint64(std::string_view text) {
  std::uint64_t value = 0;
  std::int64_t negative = 0;
  if (!parse_exactly(text.substr(text.starts_with('+') ? 1 : 0), value)) {
    if (!parse_exactly(text, negative)) return reject(fmt::format("{} is not a whole number of 64 bits", shown(text)));
    value = static_cast<std::uint64_t>(negative);
  }
  words_.assign(1, mirror_each_byte(__builtin_bswap64(value)));
  width_ = 64;
  return true;
}

}  // namespace everypair::detail
