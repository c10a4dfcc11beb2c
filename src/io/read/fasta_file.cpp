// The records of a FASTA file.
#include "everypair/io/read/fasta_file.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/sequence_records.hpp"

namespace everypair::detail {
namespace {

bool is_fasta_comment(std::string_view line) { return line.starts_with(';') || line.starts_with('#'); }

}  // namespace

bool is_fasta(const std::vector<Line>& sample) {
  const auto first =
      std::find_if(sample.begin(), sample.end(), [](const Line& line) { return !is_fasta_comment(trim(line.text)); });
  return first != sample.end() && trim(first->text).starts_with('>');
}

Labels read_fasta(LineReader& lines, Alignment& alignment, const Warn& warn) {
  SequenceRecords records(lines, alignment);
  for (std::string_view line; lines.next(line);) {
    line = trim(line);
    if (is_fasta_comment(line)) continue;
    if (line.starts_with('>')) {
      records.start(trim(line.substr(1)), lines.number());
    } else {
      if (records.empty()) lines.refuse_line("FASTA starts with a line that has > and an id, not with {}", shown(line));
      records.add(line, lines.number());
    }
  }
  return records.finish(warn);
}

}  // namespace everypair::detail
