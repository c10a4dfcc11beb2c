// Turns aligned sequences into bit sets in one pass, keeping only how each differs from the letters seen first.
#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/bit_set.hpp"
#include "everypair/core/growing_array.hpp"

namespace everypair::detail {

// Input and queries go through one of these, so that they share their sites.
class Alignment {
 public:
  // `count_sites` fills BitSet::known_elsewhere, for --min-sites.
  Alignment(bool all_sites, bool count_sites);

  bool counts_sites() const { return count_sites_; }

  // More letters of the current sequence. Returns the place of the first that no sequence can hold, or npos.
  std::size_t add(std::string_view letters);

  struct Counts {
    std::int64_t sites = 0;
    std::int64_t unknown = 0;
    std::int64_t amino_acids = 0;  // letters that stand for no nucleotide
    std::int64_t uracils = 0;
  };

  // Of the current sequence.
  const Counts& counts() const { return counts_; }

  // The sequence must be as long as the first.
  void end_sequence();

  std::int64_t rows() const { return static_cast<std::int64_t>(row_ends_.size()); }
  std::int64_t sites() const { return static_cast<std::int64_t>(common_.size()); }

  // The first `input_rows` sequences, and the others.
  std::array<BitSet, 2> finish(std::int64_t input_rows, const std::string& file);

 private:
  // A letter at a site, other than the one seen there first.
  struct Allele {
    std::int32_t site = 0;
    std::int32_t next = -1;  // at the same site
    char letter = 0;
  };

  struct RowEnd {
    std::int64_t words = 0;
    std::int64_t gap_bytes = 0;
  };

  struct Kept;

  bool add_letter(char c);
  void add_allele(std::int64_t site, char letter);
  void end_gap();
  void fill_row(const Kept& kept, std::int64_t row, BitSet& set, std::int64_t place) const;

  bool count_sites_;
  std::array<char, 256> meanings_{};
  std::string common_;  // the first known letter of each site, as it was written; else 0
  std::vector<std::int32_t> first_allele_;
  std::vector<bool> is_lacked_;
  std::vector<Allele> alleles_;

  // Each row has a bit for each allele seen until then, and its gaps: the lengths of known and unknown runs in turn.
  GrowingArray allele_words_;
  GrowingArray gaps_;
  std::vector<RowEnd> row_ends_;
  RowEnd written_;

  Counts counts_;
  std::vector<std::uint64_t> row_alleles_;
  std::int64_t gap_start_ = 0;
  std::int64_t gap_end_ = 0;
  std::int64_t last_gap_end_ = 0;
};

}  // namespace everypair::detail
