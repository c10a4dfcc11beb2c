// Makes planes and lists.
#include "everypair/kernels/bits/cpu/slices.hpp"

#include <algorithm>
#include <bit>

#include "everypair/kernels/bits/cpu/popcounts.hpp"

namespace everypair::detail::cpu_bits {
namespace {

using Words = std::vector<std::uint64_t>;

// Spread over all rows, and odd so that there is a majority.
constexpr int kSampleRows = 31;

std::int64_t sample_row(std::int64_t rows, int k) { return rows * k / kSampleRows; }

Words majority(const WordRows& words, std::int64_t rows) {
  Words usual(words.words);
  for (std::int64_t word = 0; word < words.words; ++word) {
    std::array<std::uint64_t, 5> digits{};
    for (int k = 0; k < kSampleRows; ++k) {
      std::uint64_t carry = words[sample_row(rows, k)][word];
      for (std::uint64_t& digit : digits) carry &= ~(digit ^= carry);
    }
    usual[word] = digits.back();
  }
  return usual;
}

std::uint32_t differences(const std::uint64_t* row, const Words& usual) {
  std::uint32_t count = 0;
  for (std::size_t word = 0; word < usual.size(); ++word) count += ones_in(row[word] ^ usual[word]);
  return count;
}

std::uint32_t shared(const std::uint64_t* row, const Words& usual) {
  return ones_in_both(row, usual.data(), std::ssize(usual));
}

// Returns the end of what it wrote.
Plane* slice_words(const WordRows& rows, const Words& usual, std::int64_t first, std::int64_t count, Plane* planes) {
  for (std::int64_t word = 0; word < rows.words; ++word) {
    PerColumn<std::uint64_t> gathered{};
    for (std::int64_t k = 0; k < count; ++k) gathered[k] = rows[first + k][word] ^ usual[word];
    std::array<PerColumn<std::uint8_t>, 8> bytes;
    const auto* const all_bytes = reinterpret_cast<const std::uint8_t*>(gathered.data());
    static_assert(std::endian::native == std::endian::little);
    for (int k = 0; k < kBlock; ++k) {
      for (int byte = 0; byte < 8; ++byte) bytes[byte][k] = all_bytes[8 * k + byte];
    }
    for (const PerColumn<std::uint8_t>& byte : bytes) {
      auto octet = std::bit_cast<Octet>(byte);
      transpose(octet);
      planes = std::copy(octet.begin(), octet.end(), planes);
    }
  }
  return planes;
}

using Offsets = std::uint32_t __attribute__((vector_size(kGroup * sizeof(std::uint32_t))));

// The offsets of the planes of a byte's set bits.
constexpr auto kOffsetsInByte = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    int count = 0;
    for (unsigned rest = byte; rest != 0; rest &= rest - 1)
      table[byte][count++] = std::countr_zero(rest) * sizeof(Plane);
  }
  return table;
}();

// Writes ahead without branching on each bit, so `out` needs room for a group more. Returns how many it listed.
std::uint32_t list_words(const std::uint64_t* row, const Words& usual, std::uint32_t offset, std::uint32_t empty,
                         std::uint32_t* out) {
  constexpr std::uint32_t kFewBits = 4;
  std::uint32_t size = 0;
  for (std::size_t word = 0; word < usual.size(); ++word, offset += 64 * sizeof(Plane)) {
    std::uint64_t rest = row[word] ^ usual[word];
    if (const std::uint32_t ones = ones_in(rest); ones <= kFewBits) {
      for (std::uint32_t k = 0; k < kFewBits; ++k, rest &= rest - 1) {
        out[size + k] = offset + std::countr_zero(rest) * sizeof(Plane);
      }
      size += ones;
      continue;
    }
    for (std::uint32_t byte = 0; byte < 8; ++byte, rest >>= 8) {
      const std::uint32_t start = offset + 8 * byte * sizeof(Plane);
      const Offsets offsets = std::bit_cast<Offsets>(kOffsetsInByte[rest & 255]) + start;
      std::memcpy(out + size, &offsets, sizeof offsets);
      size += ones_in(rest & 255);
    }
  }
  std::fill_n(out + size, kGroup, empty);
  return (size + kGroup - 1) / kGroup * kGroup;
}

}  // namespace

Slices::Slices(const BitPairs& pairs)
    : input_(pairs.input),
      sequences_(pairs.metric == Metric::snp),
      block_size_(planes_in_block(pairs)),
      usual_bits_(majority(pairs.input.bits, pairs.input.rows)),
      usual_known_(majority(pairs.input.known, pairs.input.rows)) {}

std::int64_t Slices::length(const BitSide& side, std::int64_t row) const {
  return differences(side.bits[row], usual_bits_) + differences(side.known[row], usual_known_);
}

double Slices::mean_length(const BitSide& queries) const {
  std::int64_t sum = 0;
  for (int k = 0; k < kSampleRows; ++k) sum += length(queries, sample_row(queries.rows, k));
  return static_cast<double>(sum) / kSampleRows;
}

std::uint32_t Slices::term(const BitSide& side, std::int64_t row) const {
  if (!sequences_) return differences(side.bits[row], usual_bits_);
  return shared(side.known[row], usual_known_) - shared(side.bits[row], usual_bits_);
}

void Slices::allocate(const Device& device) {
  memory_ =
      device.allocate<std::byte>("bits::slices", blocks() * block_size_ * static_cast<std::int64_t>(sizeof(Plane)));
  planes_ = reinterpret_cast<Plane*>(memory_.data());
}

void Slices::slice(std::int64_t block, PerColumn<std::uint32_t>& terms) {
  const std::int64_t first = block * kBlock;
  const std::int64_t count = std::min<std::int64_t>(kBlock, input_.rows - first);
  Plane* next = slice_words(input_.bits, usual_bits_, first, count, planes_ + block * block_size_);
  *slice_words(input_.known, usual_known_, first, count, next) = Plane{};
  if (!sequences_) {
    return differences_from(usual_bits_.data(), input_.bits, first, static_cast<int>(count), terms);
  }
  for (std::int64_t k = 0; k < count; ++k) terms[k] = term(input_, first + k);
}

std::int64_t Slices::room_for_lists(const BitSide& queries, std::int64_t first_row, std::int64_t end_row) const {
  const int padding = usual_known_.empty() ? kGroup : 2 * kGroup;
  std::int64_t room = kGroup;
  for (std::int64_t row = first_row; row < end_row; ++row) room += length(queries, row) + padding;
  return room;
}

void Slices::list(const BitSide& queries, std::int64_t first_row, std::int64_t end_row, StripLists& lists) const {
  lists.rows.reserve(end_row - first_row);
  lists.rows.clear();

  const auto first_known = static_cast<std::uint32_t>(64 * usual_bits_.size() * sizeof(Plane));
  const auto empty = static_cast<std::uint32_t>((block_size_ - 1) * sizeof(Plane));
  const std::uint32_t constant =
      sequences_ ? shared(usual_bits_.data(), usual_bits_) - shared(usual_known_.data(), usual_known_) : 0;
  std::uint32_t start = 0;
  for (std::int64_t row = first_row; row < end_row; ++row) {
    std::uint32_t* const out = lists.offsets.data() + start;
    const std::uint32_t bits = list_words(queries.bits[row], usual_bits_, 0, empty, out);
    const std::uint32_t known = list_words(queries.known[row], usual_known_, first_known, empty, out + bits);
    lists.rows.push_back({start, bits, known, term(queries, row) + constant, static_cast<RowNumber>(row)});
    start += bits + known;
  }
  std::ranges::stable_sort(lists.rows, {}, &RowList::bits);
}

}  // namespace everypair::detail::cpu_bits
