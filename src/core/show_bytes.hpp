// A size for people to read, such as 4.66 GiB.
#pragma once
#include <fmt/core.h>

#include <array>
#include <string>

namespace everypair::detail {

inline std::string show_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

}  // namespace everypair::detail
