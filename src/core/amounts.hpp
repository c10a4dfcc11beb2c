// Counts and sizes for people to read.
#pragma once
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace everypair::detail {

// 4,999,950,000
inline std::string show_count(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", show_count(count / 1000), count % 1000);
}

// 1 rank, 2 ranks
inline std::string counted(std::int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", show_count(count), thing, count == 1 ? "" : "s");
}

// 4.66 GiB
inline std::string show_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

// The same, but never rounded down.
inline std::string show_least_bytes(std::int64_t bytes) { return show_bytes(1.006 * static_cast<double>(bytes)); }

}  // namespace everypair::detail
