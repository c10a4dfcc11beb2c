// The ways to compare two rows.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace everypair {

// Rows i and j have a and b bits set, c of them in both. 0/0 is 0. Files store these numbers.
enum class Metric : std::uint8_t {
  hamming,   // the bits that differ
  tanimoto,  // c / (a + b - c)
  snp,       // the sites that both sequences know and at which they differ
  dice,      // 2c / (a + b)
  cosine,    // c / sqrt(ab)
  tversky,   // c / (alpha (a - c) + beta (b - c) + c)
  jaccard = tanimoto,
};

namespace detail {

inline constexpr std::array kMetricNames{"hamming", "tanimoto", "snp", "dice", "cosine", "tversky"};

inline const char* metric_name(Metric metric) { return kMetricNames.at(static_cast<std::size_t>(metric)); }

inline std::optional<Metric> metric_named(std::string_view name) {
  for (std::size_t number = 0; number < kMetricNames.size(); ++number) {
    if (name == kMetricNames[number]) return static_cast<Metric>(number);
  }
  return name == "jaccard" ? std::optional(Metric::jaccard) : std::nullopt;
}

constexpr bool is_similarity(Metric metric) { return metric != Metric::hamming && metric != Metric::snp; }

}  // namespace detail
}  // namespace everypair
