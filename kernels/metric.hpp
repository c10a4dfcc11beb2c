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
  minmax,     // on counts, the sum of the minima over the sum of the maxima
  alleles,    // the slots in which both rows have a call, and the calls differ
  minhash,    // the share of equal slots
  jaccard = tanimoto,
};

namespace detail {

// In the order of Metric, without the formula.
inline constexpr std::array kMetricNames{"hamming",   "tanimoto",  "snp", "dice",   "cosine",  "tversky", "euclidean",
                                         "manhattan", "chebyshev", "dot", "minmax", "alleles", "minhash"};
inline constexpr Metric kLastMetric = Metric::minhash;

inline const char* metric_name(Metric metric) {
  if (metric == Metric::formula) return "a formula";
  return kMetricNames.at(static_cast<std::size_t>(metric) - (metric > Metric::formula ? 1 : 0));
}

inline std::optional<Metric> metric_named(std::string_view name) {
  for (int number = 0; number <= static_cast<int>(kLastMetric); ++number) {
    const auto metric = static_cast<Metric>(number);
    if (metric != Metric::formula && name == metric_name(metric)) return metric;
  }
  return name == "jaccard" ? std::optional(Metric::jaccard) : std::nullopt;
}

constexpr bool serves_bits(Metric metric) { return metric <= Metric::tversky; }
constexpr bool serves_slots(Metric metric) { return metric >= Metric::minmax; }
constexpr bool serves_points(Metric metric) {
  return metric == Metric::cosine || (!serves_bits(metric) && !serves_slots(metric));
}

// Whether a row may lack some of its values.
constexpr bool has_sites(Metric metric) { return metric == Metric::snp || metric == Metric::alleles; }

constexpr bool is_similarity(Metric metric) {
  if (serves_bits(metric) || serves_slots(metric)) return metric != Metric::hamming && !has_sites(metric);
  return metric == Metric::dot;
}

}  // namespace detail
}  // namespace everypair
