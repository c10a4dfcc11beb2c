// Unicode characters as UTF-8.
#pragma once
#include <array>
#include <cstdint>
#include <string>

namespace everypair::detail {

inline void append_utf8(std::string& text, std::uint32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<std::uint32_t, 4> kLeads{0, 0xc0, 0xe0, 0xf0};
  text.push_back(static_cast<char>(kLeads[more] | (code >> (6 * more))));
  for (int place = more - 1; place >= 0; --place) text.push_back(static_cast<char>(0x80 | (code >> (6 * place) & 63)));
}

}  // namespace everypair::detail
