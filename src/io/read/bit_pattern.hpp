// The spelling of one vector of separated bits, by which others that differ only in their bits are read unparsed.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace everypair::detail {

class BitPattern {
 public:
  // At each of `places`, `text` has a 0 or 1 that may be exchanged for the other.
  void learn(std::string_view text, std::span<const std::uint32_t> places);

  bool fits(std::string_view text) const { return !places_.empty() && text.size() == ones_.size() && matches(text); }

  // Of a text that fits. Returns the width.
  std::int64_t gather(std::string_view text, std::span<std::uint64_t> words) const;

 private:
  bool matches(std::string_view text) const;

  std::vector<std::uint32_t> places_;
  std::string ones_;  // the text with every bit set
  std::string free_;  // 1 at the places, else 0
};

}  // namespace everypair::detail
