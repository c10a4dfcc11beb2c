// Parses 0 and 1 and decimals eight characters at a time, and hex sixteen.
#include "everypair/io/read/vector_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/decimal.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

// A pattern takes several times the memory of its line.
constexpr std::size_t kLongestPattern = std::size_t{1} << 20;

// The first two digits become the lowest byte. Marks in `strays` what is no digit.
std::uint64_t sixteen_hex_digits(const char* text, TwoWords& strays) {
  using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
  using EightBytes [[gnu::vector_size(8)]] = std::uint8_t;
  const SixteenBytes characters = sixteen_characters(text);
  const auto letters = std::bit_cast<SixteenBytes>((characters | 0x20) - 'a' < 6);
  strays |= std::bit_cast<TwoWords>(~letters & std::bit_cast<SixteenBytes>(characters - '0' > 9));
  const auto pairs = std::bit_cast<Pairs>((characters & 15) + (letters & 9));
  return std::bit_cast<std::uint64_t>(__builtin_convertvector(pairs << 4 | pairs >> 8, EightBytes));
}

// Whether `text` is 17 to 24 digits, as nearly every decimal hash is, and fits into `value`.
bool parse_long_number(std::string_view text, std::uint64_t& value) {
  if (text.size() < 17 || text.size() > 24) return false;
  const unsigned first = text.size() - 16;
  const DigitRun high(text.data());
  const DigitRun middle(&text[first]);
  const DigitRun low(&text[first + 8]);
  return high.count() + middle.count() + low.count() == 24 &&
         !__builtin_mul_overflow(high.number(first), kPowersOfTen[16], &value) &&
         !__builtin_add_overflow(value, middle.number(8) * kPowersOfTen[8] + low.number(8), &value);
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

// Apart, so that the parsers stay small.
template <class... Texts>
[[gnu::noinline, gnu::cold]] bool VectorParser::reject(const char* fault, Texts... texts) {
  fault_ = fmt::format(fmt::runtime(fault), shown(texts)...);
  return false;
}

[[gnu::flatten]] bool VectorParser::parse(BitFormat format, std::string_view text) {
  width_ = 0;
  text = trim(text);
  if (text.starts_with('"') && text.find('"', 1) == text.size() - 1) text = strip_pair(text, '"', '"');
  bool parsed = false;
  if (format == BitFormat::bits) {
    text = strip_pair(text, '[', ']');
    const bool followed_signs = std::exchange(has_signs_, false);
    parsed = (followed_signs && parse_signs(text)) || parse_bits(text) || parse_signs(text);
  } else if (format == BitFormat::uint64) {
    parsed = parse_uint64(text);
  } else if (text.size() < number_digits_ + 2 && format == BitFormat::hex && hex_prefix(text) == HexPrefix::number) {
    parsed = text.size() > 2 ? parse_short_hex(text.substr(2)) : true;
  } else {
    parsed = parse_hex(format == BitFormat::fps ? text : hex_digits(text), format == BitFormat::fps);
  }
  return parsed && (width_ > 0 || reject("the vector is missing"));
}

// Clears only the last word, which alone a parser may leave partly written.
inline bool VectorParser::make_room(std::int64_t bits) {
  const std::size_t words = bits / 64 + 1;
  if ((bits > kMaxInputWidth || words != words_.size()) && !resize(bits)) return false;
  words_.back() = 0;
  return true;
}

[[gnu::noinline]] bool VectorParser::resize(std::int64_t bits) {
  if (bits > kMaxInputWidth) {
    return reject(fmt::format("the vector is wider than the limit of {} bits", kMaxInputWidth).c_str());
  }
  words_.resize(bits / 64 + 1);
  return true;
}

inline bool VectorParser::parse_bits(std::string_view text) {
  width_ = 0;
  if (text.starts_with("0b")) text.remove_prefix(2);
  if (!make_room(std::ssize(text))) return false;
  if (pattern_.fits(text)) {
    width_ = pattern_.gather(text, words_);
    return true;
  }
  if (text.size() > 1 && !is_bit(text[1])) return parse_separated_bits(text);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(words_.data());
  std::uint64_t others = 0;
  std::size_t at = 0;
  for (; at + 8 <= text.size(); at += 8) {
    const std::uint64_t bits = eight_characters(&text[at]) ^ 0x3030303030303030;
    others |= bits & 0xfefefefefefefefe;
    bytes[at / 8] = pack_eight_bits(bits);
  }
  width_ = static_cast<std::int64_t>(at);
  if (others == 0 && add_group(text.substr(at))) return true;
  return parse_separated_bits(text);
}

inline bool VectorParser::add_group(std::string_view group) {
  for (const char c : group) {
    if (!is_bit(c)) return false;
    words_[width_ / 64] |= static_cast<std::uint64_t>(c - '0') << (width_ % 64);
    ++width_;
  }
  return true;
}

// Takes all but the last few of single bits, or of True and False, with one character between them, which it returns.
char VectorParser::take_leading_bits(std::string_view& text) {
  if (text.size() <= 8) return 0;
  const bool are_words = is_letter(text[0]);
  const char separator = text[!are_words ? 1 : to_lower(text[0]) == 't' ? 4 : 5];
  if (!is_separator(separator)) return 0;
  const auto gap = static_cast<std::uint64_t>(static_cast<unsigned char>(separator));
  const std::uint64_t zeros = 0x0001000100010001U * ('0' + (gap << 8));
  while (!are_words && text.size() > 8 && !is_separator(text[8])) {
    const std::uint64_t bits = eight_characters(text.data()) ^ zeros;
    if ((bits & 0xfffefffefffefffe) != 0) break;
    words_[width_ / 64] |= (bits * 0x1000200040008000 >> 60) << (width_ % 64);
    width_ += 4;
    text.remove_prefix(8);
  }
  const std::uint64_t one = eight_characters("true\0\0\0") | gap << 32;
  const std::uint64_t zero = eight_characters("false\0\0") | gap << 40;
  while (are_words && text.size() > 8) {
    const std::uint64_t word = eight_characters(text.data());
    const auto bit = static_cast<std::uint64_t>(((word | 0x20202020) & 0xffffffffff) == one);
    const auto is_zero = static_cast<std::uint64_t>(((word | 0x2020202020) & 0xffffffffffff) == zero);
    if (bit + is_zero == 0 || is_separator(text[6 - bit])) break;
    words_[width_ / 64] |= bit << (width_ % 64);
    ++width_;
    text.remove_prefix(6 - bit);
  }
  return separator;
}

// Groups must be equally long and separated alike, or a label or a decimal comma could pass for bits.
[[gnu::noinline]] bool VectorParser::parse_separated_bits(std::string_view text) {
  width_ = 0;
  std::fill(words_.begin(), words_.end(), 0);
  places_.clear();
  const std::string_view whole = text;
  char separator = take_leading_bits(text);
  std::int64_t group_width = width_ > 0 ? 1 : 0;
  const bool may_be_pattern = width_ == 0 && whole.size() <= kLongestPattern;
  while (!text.empty()) {
    const std::size_t end = std::find_if(text.begin(), text.end(), is_separator) - text.begin();
    std::string_view group = strip_pair(text.substr(0, end), '"', '"');
    if (group.empty()) return reject("a bit is missing between two separators");
    const int spelled = group.size() > 2 ? spelled_bit(group) : -1;
    if (may_be_pattern && (spelled < 0 || (is_bit(group[0]) && group.find_first_not_of(".0eE+-", 1) == group.npos))) {
      for (std::size_t at = 0; at < (spelled < 0 ? group.size() : 1); ++at)
        places_.push_back(&group[at] - whole.data());
    }
    if (spelled >= 0) group = spelled == 1 ? "1" : "0";
    if (!add_group(group)) {
      const std::string_view stray = group.substr(group.find_first_not_of("01"), 1);
      if (group.size() == 1) return reject("{} is neither 0 nor 1", stray);
      return reject("{} in {} is neither 0 nor 1", stray, group);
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
  if (std::ssize(places_) == width_) pattern_.learn(whole, places_);
  return true;
}

// Two or more of -1 and 1, of which one at least has its sign. A failure leaves `fault` as it is.
[[gnu::noinline]] bool VectorParser::parse_signs(std::string_view text) {
  if (!make_room(std::ssize(text) / 2 + 1)) return false;
  std::ranges::fill(words_, 0);
  bool has_sign = false;
  for (width_ = 0; !text.empty(); ++width_) {
    const std::size_t end = std::ranges::find_if(text, is_separator) - text.begin();
    const std::string_view cell = strip_pair(text.substr(0, end), '"', '"');
    const double value = cell == "1" ? 1 : cell == "-1" ? -1 : parse_number(cell).value_or(0);
    if (value != 1 && value != -1) return false;
    has_sign = has_sign || cell.front() != '1';
    words_[width_ / 64] |= static_cast<std::uint64_t>(value > 0) << (width_ % 64);
    text = trim(text.substr(end));
    if (!text.empty() && is_separator(text.front())) text = trim(text.substr(1));
  }
  has_signs_ = has_sign && width_ > 1;
  return has_signs_;
}

[[gnu::noinline]] bool VectorParser::parse_short_hex(std::string_view digits) {
  return parse_hex(std::string(number_digits_ - digits.size(), '0').append(digits), false);
}

inline bool VectorParser::parse_hex(std::string_view digits, bool low_bit_first) {
  if (!make_room(4 * std::ssize(digits))) return false;
  TwoWords strays{};
  std::uint64_t* words = words_.data();
  const auto add_word = [&](const char* text) {
    const std::uint64_t word = sixteen_hex_digits(text, strays);
    *words++ = low_bit_first ? word : mirror_each_byte(word);
  };
  std::string_view rest = digits;
  for (; rest.size() >= 16; rest.remove_prefix(16)) add_word(rest.data());
  if (!rest.empty()) {
    std::array<char, 16> padded;
    padded.fill('0');
    std::memcpy(padded.data(), rest.data(), rest.size());
    add_word(padded.data());
  }
  if ((strays[0] | strays[1]) != 0) {
    const std::string_view stray = digits.substr(digits.find_first_not_of("0123456789abcdefABCDEF"), 1);
    return reject("{} in {} is not a hex digit", stray, digits);
  }
  if (low_bit_first && digits.size() % 2 != 0) return reject("a fingerprint needs an even number of hex digits");

  width_ = 4 * std::ssize(digits);
  return true;
}

inline bool VectorParser::parse_uint64(std::string_view text) {
  const char sign = text.empty() ? '0' : text.front();
  const auto minus = static_cast<std::uint64_t>(sign == '-');
  std::string_view digits = text;
  digits.remove_prefix(minus | static_cast<std::uint64_t>(sign == '+'));
  std::uint64_t size = 0;
  const std::uint64_t most = ~std::uint64_t{0} - minus * std::numeric_limits<std::int64_t>::max();
  if (!(parse_long_number(digits, size) || parse_exactly(digits, size)) || size > most) {
    return reject("{} is not a whole number of 64 bits", text);
  }
  make_room(63);
  words_.front() = mirror_each_byte(__builtin_bswap64((size ^ -minus) + minus));
  width_ = 64;
  return true;
}

}  // namespace everypair::detail
