// Rough costs, by which the CPU engine chooses its ways and weighs its tiles. A list's length is the number of planes
// that a query adds, as Slices::mean_length gives it.
#pragma once
#include <algorithm>
#include <bit>
#include <cmath>

#include "everypair/kernels/bits/cpu/slices.hpp"

namespace everypair::detail::cpu_bits {

// In cycles a column.
inline bool slices_pay(const BitPairs& pairs, double list_length, bool already_sliced) {
  constexpr std::int64_t kCachedPlaneBytes = 1 << 19;  // a block that the second-level cache holds
  const auto words = static_cast<double>(std::max<std::int64_t>(pairs.input.bits.words + pairs.input.known.words, 1));
  const auto queries = static_cast<double>(pairs.queries.rows);
  const std::int64_t block_bytes = Slices::planes_in_block(pairs) * static_cast<std::int64_t>(sizeof(Plane));
  const double for_plane = block_bytes <= kCachedPlaneBytes ? 1.5 : 12;
  const double filled = std::min(static_cast<double>(pairs.input.rows), double{kBlock});
  const double sliced = (already_sliced ? 0 : 14 * words) + queries * (list_length * for_plane + 50) / filled;
  return block_bytes <= UINT32_MAX && sliced < queries * (0.8 * words + 0.5);
}

// An insertion into a short list takes as long as this many pairs do.
inline double pairs_for_insertion(double list_length) { return 9000 / (list_length + 20); }

// For first bounds; 0 for none. One more column spares K / columns insertions, which sets the best size.
inline std::int64_t sample_columns(const BitPairs& pairs, std::int64_t k, double list_length) {
  if (pairs.scale.has_fractions() || !pairs.admits_all() || pairs.has_limit() || k > kBlock / 2) return 0;
  return std::llround(static_cast<double>(k) * pairs_for_insertion(list_length) / kBlock) * kBlock;
}

// A part or a rank fills the list of each row that it meets. What that costs grows as k ln(N / k); the factors are
// fitted to the times of parts. Every build must find the same, for parts are cut by it.
inline double pairs_to_fill_a_list(const BitPairs& pairs, std::int64_t k, double list_length) {
  if (pairs.has_limit()) return 0;
  const auto doublings = std::bit_width(static_cast<std::uint64_t>(pairs.input.rows / (256 * k)) + 1);
  return pairs_for_insertion(list_length) * static_cast<double>(k) * static_cast<double>(doublings) / 2.5;
}

}  // namespace everypair::detail::cpu_bits
