// The ways to compare two rows.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace everypair {

// On bits, rows i and j have a and b set, c of them in both, and 0/0 is 0. Files store these numbers.
enum class Metric : std::uint8_t {
  hamming,   // the bits that differ
  tanimoto,  // c / (a + b - c)
  snp,       // the sites that both sequences know and at which they differ
  dice,      // 2c / (a + b)
  cosine,    // c / sqrt(ab); on points, the cosine of their angle
  tversky,   // c / (alpha (a - c) + beta (b - c) + c)
  euclidean,
  manhattan,  // the sum of the absolute differences
  chebyshev,  // the largest of them
  dot,        // the inner product, which is a similarity
  formula,    // a typed pair formula, which has no name among the metrics
  jaccard = tanimoto,
};

namespace detail {

inline constexpr std::array kMetricNames{"hamming", "tanimoto",  "snp",       "dice",      "cosine",
                                         "tversky", "euclidean", "manhattan", "chebyshev", "dot"};

inline const char* metric_name(Metric metric) {
  return metric == Metric::formula ? "a formula" : kMetricNames.at(static_cast<std::size_t>(metric));
}

inline std::optional<Metric> metric_named(std::string_view name) {
  for (std::size_t number = 0; number < kMetricNames.size(); ++number) {
    if (name == kMetricNames[number]) return static_cast<Metric>(number);
  }
  return name == "jaccard" ? std::optional(Metric::jaccard) : std::nullopt;
}

constexpr bool serves_bits(Metric metric) { return metric <= Metric::tversky; }
constexpr bool serves_points(Metric metric) { return metric == Metric::cosine || !serves_bits(metric); }

constexpr bool is_similarity(Metric metric) {
  return serves_bits(metric) ? metric != Metric::hamming && metric != Metric::snp : metric == Metric::dot;
}

}  // namespace detail
}  // namespace everypair
