// Most letters equal the first one seen at their site, so they are compared eight at a time and leave no trace.
#include "everypair/io/read/alignment.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/input_memory.hpp"

namespace everypair::detail {
namespace {

// What a character means, where it is not a known letter.
constexpr char kStray = 0;
constexpr char kSpacing = 1;
constexpr char kUnknownSite = 2;
constexpr char kAminoAcid = 3;
constexpr char kUracil = 4;

std::uint64_t* row_words(const BitRows& bits, std::int64_t row) {
  return bits.words.as<std::uint64_t>().data() + row * bits.words_per_row();
}

void flip_bit(std::uint64_t* words, std::int64_t bit) { words[bit / 64] ^= std::uint64_t{1} << (bit % 64); }

void flip_range(std::uint64_t* words, std::int64_t first, std::int64_t end) {
  while (first < end) {
    const std::int64_t count = std::min(end - first, 64 - first % 64);
    words[first / 64] ^= ~std::uint64_t{0} >> (64 - count) << (first % 64);
    first += count;
  }
}

// Kernels need a width, so an empty one becomes a bit that is never set.
BitRows zero_rows(std::int64_t rows, std::int64_t width) {
  BitRows bits{rows, std::max<std::int64_t>(width, 1)};
  bits.words = Array(Type::u64, rows * bits.words_per_row());
  std::ranges::fill(bits.words.as<std::uint64_t>(), 0);
  return bits;
}

// Seven bits a byte, lowest first.
std::int64_t put_length(GrowingArray& bytes, std::int64_t length) {
  std::int64_t count = 1;
  for (; length >= 128; length >>= 7, ++count) bytes.push_back(static_cast<std::uint8_t>(length | 128));
  bytes.push_back(static_cast<std::uint8_t>(length));
  return count;
}

std::int64_t take_length(std::span<const std::uint8_t> bytes, std::int64_t& at) {
  std::int64_t length = 0;
  for (int shift = 0;; shift += 7) {
    length |= static_cast<std::int64_t>(bytes[at] & 127) << shift;
    if (bytes[at++] < 128) return length;
  }
}

}  // namespace

struct Alignment::Kept {
  Array allele_words;
  Array gaps;
  std::vector<std::int32_t> varied_before;  // a site
  std::vector<std::int32_t> lacked_before;  // of the sites that do not vary
};

Alignment::Alignment(bool all_sites, bool count_sites) : count_sites_(count_sites) {
  const auto mean = [&](std::string_view letters, char meaning) {
    for (const char c : letters) meanings_[c] = meanings_[to_lower(c)] = meaning;
  };
  for (char c = '!'; c <= '~'; ++c) {
    if (all_sites) meanings_[c] = to_lower(c);
    if (!all_sites && is_letter(c)) meanings_[c] = kUnknownSite;
  }
  if (!all_sites) {
    for (const std::string_view base : {"A", "C", "G", "T"}) mean(base, to_lower(base.front()));
    mean("EFIJLOPQZ", kAminoAcid);
    mean("U", kUracil);
    mean("-?*~", kUnknownSite);
  }
  mean(".", kUnknownSite);
  mean(">", kStray);
  mean(" \t", kSpacing);
}

std::size_t Alignment::add(std::string_view letters) {
  for (std::size_t at = 0; at < letters.size();) {
    const std::size_t step = std::min<std::size_t>(8, letters.size() - at);
    if (step == 8 && counts_.sites + 8 <= sites() && std::memcmp(&letters[at], &common_[counts_.sites], 8) == 0) {
      at += 8;
      counts_.sites += 8;
      continue;
    }
    for (const std::size_t end = at + step; at < end; ++at) {
      if (!add_letter(letters[at])) return at;
    }
  }
  return letters.npos;
}

inline bool Alignment::add_letter(char c) {
  const char meaning = meanings_[static_cast<unsigned char>(c)];
  if (meaning <= kSpacing) return meaning == kSpacing;
  const std::int64_t site = counts_.sites++;
  if (site >= sites()) {
    if (rows() > 0) return true;
    common_.push_back(0);
    first_allele_.push_back(-1);
    is_lacked_.push_back(false);
  }
  if (meaning <= kUracil) {
    if (site != gap_end_) {
      end_gap();
      gap_start_ = site;
    }
    gap_end_ = site + 1;
    ++counts_.unknown;
    counts_.amino_acids += meaning == kAminoAcid ? 1 : 0;
    counts_.uracils += meaning == kUracil ? 1 : 0;
  } else if (common_[site] == 0) {
    common_[site] = c;
  } else if (meanings_[common_[site]] != meaning) {
    add_allele(site, meaning);
  }
  return true;
}

void Alignment::add_allele(std::int64_t site, char letter) {
  std::int32_t allele = first_allele_[site];
  while (allele >= 0 && alleles_[allele].letter != letter) allele = alleles_[allele].next;
  if (allele < 0) {
    if (alleles_.size() == INT32_MAX) throw std::bad_alloc();
    allele = static_cast<std::int32_t>(alleles_.size());
    alleles_.push_back({static_cast<std::int32_t>(site), first_allele_[site], letter});
    first_allele_[site] = allele;
    row_alleles_.resize(allele / 64 + 1);
  }
  flip_bit(row_alleles_.data(), allele);
}

void Alignment::end_gap() {
  if (gap_start_ == gap_end_) return;
  written_.gap_bytes += put_length(gaps_, gap_start_ - last_gap_end_);
  written_.gap_bytes += put_length(gaps_, gap_end_ - gap_start_);
  std::fill(is_lacked_.begin() + gap_start_, is_lacked_.begin() + gap_end_, true);
  last_gap_end_ = gap_end_;
}

void Alignment::end_sequence() {
  end_gap();
  allele_words_.append(std::as_bytes(std::span(row_alleles_)));
  written_.words += std::ssize(row_alleles_);
  row_ends_.push_back(written_);
  std::ranges::fill(row_alleles_, 0);
  counts_ = {};
  gap_start_ = gap_end_ = last_gap_end_ = 0;
}

// `bits` has the common letter of each site that varies, and then the alleles.
void Alignment::fill_row(const Kept& kept, std::int64_t row, BitSet& set, std::int64_t place) const {
  const RowEnd start = row == 0 ? RowEnd{} : row_ends_[row - 1];
  const std::int64_t varied = kept.varied_before.back();
  std::uint64_t* const known = row_words(set.known, place);
  std::uint64_t* const elsewhere = set.known_elsewhere.rows > 0 ? row_words(set.known_elsewhere, place) : nullptr;
  const auto flip_sites = [&](std::int64_t first, std::int64_t end) {
    flip_range(known, kept.varied_before[first], kept.varied_before[end]);
    if (elsewhere != nullptr) flip_range(elsewhere, kept.lacked_before[first], kept.lacked_before[end]);
  };
  flip_sites(0, sites());
  const std::span<const std::uint8_t> gaps = kept.gaps.as<std::uint8_t>();
  for (std::int64_t at = start.gap_bytes, site = 0; at < row_ends_[row].gap_bytes;) {
    const std::int64_t first = site + take_length(gaps, at);
    site = first + take_length(gaps, at);
    flip_sites(first, site);
  }

  std::uint64_t* const bits = row_words(set.bits, place);
  std::copy_n(known, set.known.words_per_row(), bits);
  const std::span<const std::uint64_t> words = kept.allele_words.as<std::uint64_t>();
  for (std::int64_t at = start.words; at < row_ends_[row].words; ++at) {
    for (std::uint64_t word = words[at]; word != 0; word &= word - 1) {
      const std::int64_t allele = (at - start.words) * 64 + std::countr_zero(word);
      flip_bit(bits, varied + allele);
      flip_bit(bits, kept.varied_before[alleles_[allele].site]);
    }
  }
}

std::array<BitSet, 2> Alignment::finish(std::int64_t input_rows, const std::string& file) {
  Kept kept{allele_words_.finish(Type::u64), gaps_.finish(Type::u8), {0}, {0}};
  std::int64_t always_known = 0;
  for (std::int64_t site = 0; site < sites(); ++site) {
    const bool varies = first_allele_[site] >= 0;
    const bool is_lacked = !varies && is_lacked_[site] && common_[site] != 0;
    kept.varied_before.push_back(kept.varied_before.back() + (varies ? 1 : 0));
    kept.lacked_before.push_back(kept.lacked_before.back() + (is_lacked ? 1 : 0));
    if (!varies && !is_lacked_[site]) ++always_known;
  }
  const std::int64_t varied = kept.varied_before.back();
  const std::int64_t lacked = count_sites_ ? kept.lacked_before.back() : 0;
  check_memory(static_cast<double>(2 * varied + std::ssize(alleles_) + lacked) / 8 * static_cast<double>(rows()), file);

  std::array<BitSet, 2> sets;
  std::int64_t row = 0;
  for (BitSet& set : sets) {
    const std::int64_t count = &set == sets.data() ? input_rows : rows() - input_rows;
    set.sites = sites();
    set.always_known = always_known;
    set.bits = zero_rows(count, varied + std::ssize(alleles_));
    set.known = zero_rows(count, varied);
    if (count_sites_) set.known_elsewhere = zero_rows(count, lacked);
    for (std::int64_t place = 0; place < count; ++place) fill_row(kept, row++, set, place);
  }
  return sets;
}

}  // namespace everypair::detail
