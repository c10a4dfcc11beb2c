// Looks for sequences among the digits and among the labels of a sample.
#include "everypair/io/read/hex_or_sequences.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/sequence_records.hpp"

namespace everypair::detail {
namespace {

// A pattern of one letter, such as aaaa, is no sequence.
bool digits_are_bases(const VectorFile& file, const std::vector<Line>& sample) {
  std::string digits;
  for (const Line& line : sample) {
    if (line.number < file.first_line || is_comment(line.text)) continue;
    const std::size_t before = digits.size();
    for (const std::string_view word : split_words(line.text, " \t,;|\"")) {
      if (word.size() > 2 && word.find_first_not_of("ACac") == word.npos) digits += word;
    }
    if (4 * static_cast<std::int64_t>(digits.size() - before) < file.set.bits.width) return false;
  }
  return digits.find_first_of("Aa") != digits.npos && digits.find_first_of("Cc") != digits.npos;
}

// Names such as A and F, or B1 and C2, were then taken for the vectors.
bool labels_are_bases(const VectorFile& file, std::int64_t most_rows) {
  const Labels& ids = file.set.ids;
  if (ids.empty() || file.set.bits.width > 12 || 4 * std::ssize(ids[0]) <= file.set.bits.width) return false;
  for (std::int64_t row = 0; row < std::min(ids.size(), most_rows); ++row) {
    if (ids[row].size() < 4 || !are_nucleotides(ids[row])) return false;
  }
  return true;
}

}  // namespace

void refuse_sequences_as_hex(const VectorFile& file, const std::vector<Line>& sample) {
  if (!digits_are_bases(file, sample) && !labels_are_bases(file, std::ssize(sample))) return;
  refuse(
      "{}, line {}: this may be hex or sequences; pass --format hex, or save sequences as FASTA, each below a line "
      ">NAME",
      file.name, file.first_line);
}

}  // namespace everypair::detail
