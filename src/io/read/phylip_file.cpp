// Nothing in a PHYLIP file need say which form it has. So each form is tried, and one fits only if it uses
// every line and gives every sequence the promised length.
#include "everypair/io/read/phylip_file.hpp"

#include <algorithm>
#include <array>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/sequence_records.hpp"

namespace everypair::detail {
namespace {

constexpr int kStrictNameLength = 10;

bool is_site(char c) { return is_letter(c) || c == '-' || c == '?' || c == '.' || c == '*' || c == '~'; }

// -1 where the text has anything but sites and blanks.
std::int64_t count_sites(std::string_view text) {
  std::int64_t sites = 0;
  std::int64_t blanks = 0;
  for (const char c : text) {
    sites += is_site(c) ? 1 : 0;
    blanks += is_blank(c) ? 1 : 0;
  }
  return sites + blanks == std::ssize(text) ? sites : -1;
}

// A relaxed name ends at a blank. A strict one fills ten columns, which some programs count in bytes.
enum class NameKind : std::uint8_t { relaxed, ten_bytes, ten_characters };
constexpr std::array kNameKinds{NameKind::relaxed, NameKind::ten_bytes, NameKind::ten_characters};

std::size_t name_end(std::string_view line, NameKind kind) {
  if (kind == NameKind::relaxed) return std::min(line.size(), line.find_first_of(" \t", line.find_first_not_of(" \t")));
  std::size_t end = 0;
  for (int column = 0; column < kStrictNameLength && end < line.size(); ++column) {
    ++end;
    while (kind == NameKind::ten_characters && end < line.size() && (line[end] & 0xc0) == 0x80) ++end;
  }
  return end;
}

// By the kind of name that leaves most sites.
std::string_view after_name(std::string_view line) {
  const auto rest = [&](NameKind kind) { return line.substr(name_end(line, kind)); };
  return rest(std::ranges::max(kNameKinds, {}, [&](NameKind kind) { return count_sites(rest(kind)); }));
}

// Such as `6 39`, or `6 39 I`.
struct PhylipHeader {
  std::int64_t sequences = 0;
  std::int64_t sites = 0;
  std::optional<bool> is_interleaved;
};

std::optional<PhylipHeader> parse_phylip_header(std::string_view line) {
  const std::vector<std::string_view> words = split_words(line);
  if (words.size() < 2 || words.size() > 3) return std::nullopt;
  PhylipHeader header{parse_count(words[0]).value_or(0), parse_count(words[1]).value_or(0)};
  if (header.sequences == 0 || header.sites == 0) return std::nullopt;
  if (words.size() == 2) return header;
  header.is_interleaved = equal_in_any_case(words[2], "I");
  return *header.is_interleaved || equal_in_any_case(words[2], "S") ? std::optional(header) : std::nullopt;
}

class PhylipReader {
 public:
  explicit PhylipReader(LineReader& lines) : lines_(lines) {
    std::string_view line;
    while (lines.next(line) && is_comment(line)) {
    }
    const std::optional<PhylipHeader> header = parse_phylip_header(line);
    if (!header)
      lines.refuse_line("PHYLIP starts with the numbers of sequences and of sites, not with {}", shown(line));
    header_ = *header;
    header_line_ = lines.number();
    if (header_.sites > kMaxInputWidth) lines.refuse_line("there are more sites than the limit of {}", kMaxInputWidth);

    GrowingArray text(kInputSpillBytes);
    for (std::size_t size = 0; lines.next(line);) {
      if (trim(line).starts_with("# ")) continue;
      text.append(std::as_bytes(std::span(line)));
      stored_.push_back({size, line.size(), lines.number(), count_sites(line)});
      size += line.size();
    }
    text_ = text.finish(Type::u8);
    if (header_.sequences > std::ssize(stored_)) {
      lines.refuse_at(header_line_, "PHYLIP promises {}, but only {} follow: it is cut short",
                      counted(header_.sequences, "sequence"), counted(std::ssize(stored_), "line"));
    }
  }

  Labels read(Alignment& alignment, const Warn& warn) const {
    const Reading reading = choose_reading();
    SequenceRecords records(lines_, alignment);
    std::vector<bool> has_dot;
    for (const Record& record : reading.records) {
      records.start(record.name, stored_[record.first].number);
      has_dot.push_back(false);
      for (std::size_t line = record.first; line < record.end; line += record.step) {
        const std::string_view letters = text_of(line).substr(line == record.first ? record.name_end : 0);
        records.add(letters, stored_[line].number);
        if (letters.find('.') != letters.npos) has_dot.back() = true;
      }
    }
    if (!has_dot.front() && std::count(has_dot.begin(), has_dot.end(), true) > 0) {
      warn(fmt::format("{}: '.' counts as unknown; if it stands for the first sequence's letter, write that letter",
                       lines_.name()));
    }
    return records.finish(warn);
  }

 private:
  struct StoredLine {
    std::size_t start = 0;
    std::size_t size = 0;
    std::int64_t number = 0;
    std::int64_t sites = 0;  // as from `count_sites`
  };

  // Every `step`-th of the stored lines from `first` to before `end`.
  struct Record {
    std::string_view name;
    std::size_t name_end = 0;
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t step = 1;
  };

  struct Reading {
    std::vector<Record> records;  // up to the fault
    std::string fault;
    std::int64_t fault_line = 0;
    std::int64_t sites_off = 0;  // by how much the faulty sequence misses its length
  };

  std::string_view text_of(std::size_t line) const {
    return text_.as_text().substr(stored_[line].start, stored_[line].size);
  }

  Reading try_form(NameKind kind, bool is_interleaved) const {
    Reading reading;
    const auto stop_at = [&](std::size_t line, std::string fault, std::int64_t sites) {
      return Reading{std::move(reading.records), std::move(fault), stored_[line].number,
                     std::abs(sites - header_.sites)};
    };
    const std::size_t step = is_interleaved ? header_.sequences : 1;
    std::size_t used = 0;
    for (std::int64_t sequence = 0; sequence < header_.sequences; ++sequence) {
      const std::size_t first = is_interleaved ? sequence : used;
      if (first == stored_.size())
        return stop_at(first - 1, fmt::format("it ends after {}", counted(sequence, "sequence")), 0);
      const std::size_t end_of_name = name_end(text_of(first), kind);
      const std::string_view name = trim(text_of(first).substr(0, end_of_name));
      std::int64_t sites = 0;
      std::size_t line = first;
      for (; line < stored_.size() && (is_interleaved || sites < header_.sites); line += step, ++used) {
        const std::string_view letters = text_of(line).substr(line == first ? end_of_name : 0);
        const std::int64_t more = line == first ? count_sites(letters) : stored_[line].sites;
        if (more < 0) {
          const char stray = *std::ranges::find_if(letters, [](char c) { return !is_site(c) && !is_blank(c); });
          return stop_at(line,
                         fmt::format("{} has {} before {}, which is no letter of a sequence", shown(name),
                                     counted(sites, "site"), shown({&stray, 1})),
                         sites);
        }
        sites += more;
      }
      if (sites != header_.sites)
        return stop_at(first, fmt::format("{} has {}", shown(name), counted(sites, "site")), sites);
      reading.records.push_back({name, end_of_name, first, line, step});
    }
    return used == stored_.size() ? reading : stop_at(used, "more lines follow; keep one alignment in a file", 0);
  }

  // The same sequences under the same names.
  bool are_alike(const Reading& a, const Reading& b) const {
    const bool has_a_line_each = header_.sequences == std::ssize(stored_);
    return std::ranges::equal(a.records, b.records, [&](const Record& one, const Record& other) {
      return one.name == other.name && (has_a_line_each || one.step == other.step);
    });
  }

  Reading choose_reading() const {
    std::vector<Reading> readings;
    for (const bool is_interleaved : {true, false}) {
      if (header_.is_interleaved.value_or(is_interleaved) != is_interleaved) continue;
      for (const NameKind kind : kNameKinds) readings.push_back(try_form(kind, is_interleaved));
    }
    // Where none fits, the form that comes closest tells the fault.
    Reading& best = *std::ranges::min_element(readings, {}, [](const Reading& reading) {
      return std::tuple(!reading.fault.empty(), -std::ssize(reading.records), reading.sites_off);
    });
    if (!best.fault.empty()) {
      lines_.refuse_at(best.fault_line, "this PHYLIP file promises {} of {}, but {}",
                       counted(header_.sequences, "sequence"), counted(header_.sites, "site"), best.fault);
    }
    for (const Reading& other : readings) {
      if (!other.fault.empty() || are_alike(best, other)) continue;
      lines_.refuse_at(header_line_, "this PHYLIP file can be read in two ways; {}",
                       best.records.front().step == other.records.front().step
                           ? "end each name with a blank, and put none within it"
                           : "end this line with I if it is interleaved, or with S if it is sequential");
    }
    return std::move(best);
  }

  LineReader& lines_;
  PhylipHeader header_;
  std::int64_t header_line_ = 0;
  Array text_;
  std::vector<StoredLine> stored_;
};

}  // namespace

bool is_phylip(const std::vector<Line>& sample) {
  std::vector<std::string_view> lines;
  for (const Line& line : sample) {
    if (!is_comment(line.text)) lines.emplace_back(line.text);
  }
  const std::optional<PhylipHeader> header = lines.size() < 2 ? std::nullopt : parse_phylip_header(lines[0]);
  if (!header) return false;
  const std::string_view first = after_name(lines[1]);
  const std::string_view last_word = split_words(lines[1]).back();
  if (count_sites(first) < 0 && last_word.size() >= 10 && are_nucleotides(last_word.substr(last_word.size() - 10)))
    return true;

  // The two numbers could also be a vector and its label, or a table's title.
  const std::string_view name = split_words(lines[1]).front();
  const bool may_be_vector = name.size() >= 4 && name.size() == split_words(lines[0]).front().size() &&
                             name.find_first_not_of("0123456789abcdefABCDEF") == name.npos;
  const std::int64_t usual = std::min<std::int64_t>(header->sites, 10);
  const auto is_sequence = [&](std::string_view letters) {
    if (is_missing(letters) || parse_number(letters)) return false;
    return count_sites(letters) >=
           (are_nucleotides(letters) && !may_be_vector ? std::min<std::int64_t>(usual, 3) : usual);
  };
  const std::string_view next = lines.size() > 2 ? lines[2] : "";
  const bool has_own_line = name == trim(lines[1]) && is_sequence(next);
  const bool goes_on = next.empty() || count_sites(next) > 0 || count_sites(after_name(next)) > 0;
  return has_own_line || (is_sequence(first) && (are_nucleotides(first) || goes_on));
}

Labels read_phylip(LineReader& lines, Alignment& alignment, const Warn& warn) {
  return PhylipReader(lines).read(alignment, warn);
}

}  // namespace everypair::detail
