// Text eight or sixteen characters at a time, so that the length of a cell costs no mispredicted branch.
#pragma once
#include <bit>
#include <cstdint>
#include <cstring>

namespace everypair::detail {

static_assert(std::endian::native == std::endian::little, "the first character is the lowest byte");

inline constexpr std::uint64_t kEachByte = 0x0101010101010101;

// Vectors of the size that every processor has.
using SixteenBytes [[gnu::vector_size(16)]] = std::uint8_t;
using TwoWords [[gnu::vector_size(16)]] = std::uint64_t;

inline std::uint64_t eight_characters(const void* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

inline SixteenBytes sixteen_characters(const void* text) {
  SixteenBytes bytes;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

// How many bytes are zero from the front, and from the back.
inline unsigned zeros_in_front(TwoWords words) {
  return (words[0] != 0 ? std::countr_zero(words[0]) : 64 + std::countr_zero(words[1])) / 8U;
}
inline unsigned zeros_at_back(TwoWords words) {
  return (words[1] != 0 ? std::countl_zero(words[1]) : 64 + std::countl_zero(words[0])) / 8U;
}

}  // namespace everypair::detail
