// Compares the least known sequences with all others, in the layout that Alignment gives them.
#include "everypair/io/read/bridging.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

namespace everypair::detail {
namespace {

std::span<const std::uint64_t> words_of_row(const BitRows& bits, std::int64_t row) {
  return bits.words.as<std::uint64_t>().subspan(row * bits.words_per_row(), bits.words_per_row());
}

std::int64_t count_common(const BitRows& bits, std::int64_t a, std::int64_t b) {
  const auto one = words_of_row(bits, a);
  return std::inner_product(one.begin(), one.end(), words_of_row(bits, b).begin(), std::int64_t{0}, std::plus(),
                            [](std::uint64_t x, std::uint64_t y) { return std::popcount(x & y); });
}

std::int64_t snp_distance(const BitSet& set, std::int64_t a, std::int64_t b) {
  return count_common(set.known, a, b) - count_common(set.bits, a, b);
}

// `bits` starts with each site's common letter, and where only one of the two has it, they differ. So most pairs are
// told to be far apart by their first words.
bool is_within(const BitSet& set, std::int64_t a, std::int64_t b, std::int64_t limit) {
  const auto known_a = words_of_row(set.known, a);
  const auto known_b = words_of_row(set.known, b);
  const auto bits_a = words_of_row(set.bits, a);
  const auto bits_b = words_of_row(set.bits, b);
  std::int64_t at_least = 0;
  for (std::size_t word = 0; word < known_a.size() && at_least <= limit; ++word) {
    at_least += std::popcount(known_a[word] & known_b[word] & (bits_a[word] ^ bits_b[word]));
  }
  return at_least <= limit && snp_distance(set, a, b) <= limit;
}

}  // namespace

std::optional<Bridge> find_bridge(const BitSet& sequences, std::int64_t limit) {
  constexpr std::size_t kMostTried = 100;
  std::vector<std::int64_t> known(sequences.known.rows);
  std::vector<std::int64_t> poor;
  for (std::int64_t row = 0; row < std::ssize(known); ++row) {
    known[row] = count_common(sequences.known, row, row);
    const std::int64_t unknown = sequences.known.width - known[row];
    const bool was_warned_of = 2 * unknown > sequences.sites;  // by the reader
    if (10 * unknown >= sequences.known.width && !was_warned_of) poor.push_back(row);
  }
  const auto known_sites = [&](std::int64_t row) { return known[row]; };
  std::ranges::stable_sort(poor, {}, known_sites);
  poor.resize(std::min(poor.size(), kMostTried));

  for (const std::int64_t row : poor) {
    std::vector<std::int64_t> near;
    for (std::int64_t other = 0; other < std::ssize(known); ++other) {
      if (other != row && is_within(sequences, row, other, limit)) near.push_back(other);
    }
    if (near.empty()) continue;
    const std::int64_t best = *std::ranges::max_element(near, {}, known_sites);
    const std::int64_t to_best = snp_distance(sequences, row, best);
    for (const std::int64_t other : near) {
      const std::int64_t apart = snp_distance(sequences, best, other);
      if (apart > limit && apart >= to_best + snp_distance(sequences, row, other) + 2)
        return Bridge{row, best, other, apart};
    }
  }
  return std::nullopt;
}

}  // namespace everypair::detail
