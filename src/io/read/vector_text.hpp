// One bit vector written as text. In every format, bit 0 is the one that `bits` would write first.
#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/io/bit_file.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/bit_pattern.hpp"

namespace everypair::detail {

// Nearly every 64-bit hash has this many digits, and few other numbers do.
inline constexpr std::size_t kHashDigits = 15;

// By table: comparisons would branch between digits and letters, which in hex come at random.
inline bool is_separator(char c) {
  static constexpr std::array<bool, 256> kTable = [] {
    std::array<bool, 256> table{};
    table[' '] = table['\t'] = table[','] = table[';'] = true;
    return table;
  }();
  return kTable[static_cast<unsigned char>(c)];
}

// Of eight bytes that are each 0 or 1, the first becomes the lowest bit.
inline std::uint8_t pack_eight_bits(std::uint64_t bytes) { return bytes * 0x0102040810204080 >> 56; }

// Turns the most significant bit of each byte into its least.
template <class Word>
Word mirror_each_byte(Word word) {
  word = (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
  word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
  return (word >> 4 & 0x0f0f0f0f0f0f0f0f) | (word & 0x0f0f0f0f0f0f0f0f) << 4;
}

// What follows `hash=`, and `0x` or PostgreSQL's `\x`.
inline std::string_view hex_digits(std::string_view text) {
  if (text.size() < 2 || (text[0] != 'h' && (text[1] | 0x20) != 'x')) return text;
  if (text.starts_with("hash=")) text.remove_prefix(5);
  if (text.starts_with("0x") || text.starts_with("0X") || text.starts_with("\\x")) text.remove_prefix(2);
  return text;
}

// `0x` marks a number, and `\x` bytes.
enum class HexPrefix : std::uint8_t { none, number, bytes };
inline HexPrefix hex_prefix(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  if (text.size() < 2 || (text[1] | 0x20) != 'x') return HexPrefix::none;
  return text[0] == '0' ? HexPrefix::number : HexPrefix::bytes;
}

class VectorParser {
 public:
  // Hex after `0x` that is narrower than `number_width` gets leading zeros.
  explicit VectorParser(std::int64_t number_width = 0)
      : number_digits_(number_width % 4 == 0 && number_width <= kMaxInputWidth ? number_width / 4 : 0) {}

  // `format` is bits, hex, uint64 or fps. Where it returns false, `fault` says why.
  bool parse(BitFormat format, std::string_view text);

  std::int64_t width() const { return width_; }
  std::span<const std::uint64_t> words() const { return std::span(words_).first((width_ + 63) / 64); }
  const std::string& fault() const { return fault_; }

  // Whether `bits` were written as -1 and 1.
  bool has_signs() const { return has_signs_; }

 private:
  bool parse_bits(std::string_view text);
  bool parse_separated_bits(std::string_view text);
  bool parse_signs(std::string_view text);
  char take_leading_bits(std::string_view& text);
  bool parse_hex(std::string_view digits, bool low_bit_first);
  bool parse_short_hex(std::string_view digits);
  bool parse_uint64(std::string_view text);
  bool add_group(std::string_view group);
  bool make_room(std::int64_t bits);
  bool resize(std::int64_t bits);
  template <class... Texts>
  bool reject(const char* fault, Texts... texts);

  std::size_t number_digits_;
  bool has_signs_ = false;
  std::vector<std::uint64_t> words_;
  std::int64_t width_ = 0;
  std::string fault_;
  BitPattern pattern_;
  std::vector<std::uint32_t> places_;  // of the bits so far, for the next pattern
};

}  // namespace everypair::detail
