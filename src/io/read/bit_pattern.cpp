// Compares eight characters at a time, then picks the bits from their places.
#include "everypair/io/read/bit_pattern.hpp"

#include <algorithm>

#include "everypair/io/read/character_words.hpp"

namespace everypair::detail {

void BitPattern::learn(std::string_view text, std::span<const std::uint32_t> places) {
  places_.assign(places.begin(), places.end());
  ones_ = text;
  free_.assign(text.size(), 0);
  for (const std::uint32_t place : places) {
    ones_[place] = '1';
    free_[place] = 1;
  }
}

bool BitPattern::matches(std::string_view text) const {
  std::uint64_t differences = 0;
  std::size_t at = 0;
  for (; at + 8 <= text.size(); at += 8) {
    differences |= (eight_characters(&text[at]) | eight_characters(&free_[at])) ^ eight_characters(&ones_[at]);
  }
  for (; at < text.size(); ++at) differences |= (text[at] | free_[at]) ^ ones_[at];
  return differences == 0;
}

std::int64_t BitPattern::gather(std::string_view text, std::span<std::uint64_t> words) const {
  for (std::size_t first = 0; first < places_.size(); first += 64) {
    std::uint64_t word = 0;
    for (std::size_t bit = std::min(first + 64, places_.size()); bit > first; --bit) {
      word = 2 * word + (text[places_[bit - 1]] & 1);
    }
    words[first / 64] = word;
  }
  return std::ssize(places_);
}

}  // namespace everypair::detail
