// The records of a FASTA file, and what is wrong with them.
#include "everypair/io/read/fasta_file.hpp"

#include <algorithm>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

bool is_fasta_comment(std::string_view line) { return line.starts_with(';') || line.starts_with('#'); }

// A third of a protein's letters stand for no nucleotide.
bool is_protein(const Alignment::Counts& counts, std::int64_t gaps) {
  return counts.amino_acids * 20 > counts.sites - gaps;
}

class FastaReader {
 public:
  FastaReader(LineReader& lines, Alignment& alignment) : lines_(lines), alignment_(alignment) {}

  Labels read(const Warn& warn) {
    std::string_view line;
    while (lines_.next(line)) {
      line = trim(line);
      if (is_fasta_comment(line)) continue;
      if (line.starts_with('>')) {
        if (!ids_.empty()) end_record();
        const std::string_view id = trim(line.substr(1));
        ids_.push_back(id.empty() ? std::to_string(ids_.size()) : id);
        record_line_ = lines_.number();
      } else {
        add_letters(line);
      }
    }
    if (ids_.empty()) refuse("{}: the input is empty: it holds no sequences", lines_.name());
    end_record();

    if (mostly_unknown_ > 0) {
      warn(fmt::format(
          "{}: {} of {} mostly unknown, first {}; such a sequence is near every other, unless --min-sites "
          "asks for enough compared sites",
          lines_.name(), mostly_unknown_, counted(ids_.size(), "sequence") + (mostly_unknown_ == 1 ? " is" : " are"),
          shown(first_unknown_)));
    }
    if (has_uracil_) warn(fmt::format("{}: U counts as unknown; for RNA, write T or add --all-sites", lines_.name()));
    return std::move(ids_);
  }

 private:
  std::string_view id() const { return ids_[ids_.size() - 1]; }

  void add_letters(std::string_view line) {
    if (ids_.empty()) lines_.refuse_line("FASTA starts with a line that has > and an id, not with {}", shown(line));
    const std::int64_t unknown_before = alignment_.counts().unknown;
    const std::size_t stray = alignment_.add(line);
    if (stray != line.npos) lines_.refuse_line("{} is no letter of a sequence", shown(line.substr(stray, 1)));
    if (alignment_.counts().unknown > unknown_before) gaps_ += std::count(line.begin(), line.end(), '-');
    if (alignment_.counts().sites > kMaxInputWidth) {
      lines_.refuse_line("{} is longer than the limit of {} sites", shown(id()), kMaxInputWidth);
    }
  }

  void end_record() {
    const Alignment::Counts& counts = alignment_.counts();
    if (counts.sites == 0) lines_.refuse_at(record_line_, "{} has no sequence", shown(id()));
    if (is_protein(counts, std::exchange(gaps_, 0))) {
      lines_.refuse_at(record_line_, "{} looks like protein, which needs --all-sites", shown(id()));
    }
    if (counts.sites != alignment_.sites()) {
      lines_.refuse_at(record_line_, "{} has a length of {}, but the first sequence has {}; they must be aligned",
                       shown(id()), counted(counts.sites, "site"), alignment_.sites());
    }
    if (2 * counts.unknown > counts.sites && mostly_unknown_++ == 0) first_unknown_ = id();
    has_uracil_ = has_uracil_ || counts.uracils > 0;
    alignment_.end_sequence();
  }

  LineReader& lines_;
  Alignment& alignment_;
  Labels ids_;
  std::int64_t record_line_ = 0;
  std::int64_t gaps_ = 0;
  std::int64_t mostly_unknown_ = 0;
  std::string first_unknown_;
  bool has_uracil_ = false;
};

}  // namespace

bool is_fasta(const std::vector<Line>& sample) {
  const auto first =
      std::find_if(sample.begin(), sample.end(), [](const Line& line) { return !is_fasta_comment(trim(line.text)); });
  return first != sample.end() && trim(first->text).starts_with('>');
}

Labels read_fasta(LineReader& lines, Alignment& alignment, const Warn& warn) {
  return FastaReader(lines, alignment).read(warn);
}

void read_query_sequence(std::string_view letters, Alignment& alignment) {
  const std::size_t stray = alignment.add(letters);
  if (stray != letters.npos) refuse("--query: {} is no letter of a sequence", shown(letters.substr(stray, 1)));
  if (alignment.counts().sites != alignment.sites()) {
    refuse("--query has a length of {}, but the input has {}", counted(alignment.counts().sites, "site"),
           alignment.sites());
  }
  if (is_protein(alignment.counts(), 0)) refuse("--query looks like protein, which needs --all-sites");
  alignment.end_sequence();
}

}  // namespace everypair::detail
