// The checks that sequences get, whatever their format.
#include "everypair/io/read/sequence_records.hpp"

#include <utility>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

// A third of a protein's letters stand for no nucleotide.
bool is_protein(const Alignment::Counts& counts, std::int64_t gaps) {
  return counts.amino_acids * 20 > counts.sites - gaps;
}

}  // namespace

void SequenceRecords::start(std::string_view id, std::int64_t line) {
  if (!ids_.empty()) end_record();
  ids_.push_back(id.empty() ? std::to_string(ids_.size()) : id);
  record_line_ = line;
}

void SequenceRecords::refuse_letters(std::string_view letters, std::size_t stray, std::int64_t line) const {
  if (stray != letters.npos) lines_.refuse_at(line, "{} is no letter of a sequence", shown(letters.substr(stray, 1)));
  lines_.refuse_at(line, "{} is longer than the limit of {} sites", shown(id()), kMaxInputWidth);
}

void SequenceRecords::end_record() {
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

Labels SequenceRecords::finish(const Warn& warn) {
  if (ids_.empty()) refuse("{}: the input is empty: it holds no sequences", lines_.name());
  end_record();

  if (mostly_unknown_ > 0 && !alignment_.counts_sites()) {
    warn(
        fmt::format("{}: {} of {} mostly unknown, first {}; such a sequence is near every other, unless --min-sites "
                    "asks for enough compared sites",
                    lines_.name(), mostly_unknown_,
                    counted(ids_.size(), "sequence") + (mostly_unknown_ == 1 ? " is" : " are"), shown(first_unknown_)));
  }
  if (has_uracil_) warn(fmt::format("{}: U counts as unknown; for RNA, write T or add --all-sites", lines_.name()));
  return std::move(ids_);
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
