// A row holds mostly calls or numbers, and a header mostly names. The right separator cuts most lines into most cells.
#include "everypair/io/read/slot_layout.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/slot_values.hpp"
#include "everypair/io/read/split_sample.hpp"
#include "everypair/io/read/text_layout.hpp"
#include "everypair/io/read/vector_label.hpp"

namespace everypair::detail {
namespace {

// GrapeTree and NumPy write the header as a comment.
std::vector<SampleRow> cut_slot_lines(const std::vector<Line>& sample, char separator) {
  std::vector<SampleRow> rows;
  for (const Line& line : sample) {
    if (is_empty_row(line.text)) continue;
    const std::size_t start = is_comment(line.text) ? line.text.find_first_not_of("# ") : 0;
    if (start == line.text.npos) continue;
    SampleRow row = split_row(line, std::string_view(line.text).substr(start), separator);
    if (row.filled > 0) rows.push_back(std::move(row));
  }
  return rows;
}

// The commonest among lines that are no comments; of two, the greater.
int usual_width(const std::vector<SampleRow>& rows) {
  std::map<int, int> counts;
  for (const SampleRow& row : rows) counts[row.size()] += is_comment(row.line->text) ? 0 : 1;
  std::pair<int, int> best{1, 0};
  for (const auto& [width, count] : counts) best = std::max(best, {count, width});
  return best.second;
}

char slot_separator(const std::vector<Line>& sample) {
  std::pair<int, char> best{1, kBlanks};
  for (const char separator : kSeparators.substr(0, kSeparators.size() - 1)) {
    const auto holds_it = [&](const Line& line) { return line.text.find(separator) != std::string::npos; };
    const int width = std::ranges::any_of(sample, holds_it) ? usual_width(cut_slot_lines(sample, separator)) : 0;
    if (width > best.first) best = {width, separator};
  }
  return best.second;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view one) { return equal_in_any_case(word, one); });
}

bool holds_slot_values(const SampleRow& row) {
  const auto cells = std::span(row.cells).first(row.filled).subspan(row.filled > 1 ? 1 : 0);
  const auto is_value = [](const std::string& cell) { return is_slot_value(cell) || is_missing_call(cell); };
  return 2 * std::ranges::count_if(cells, is_value) >= std::ssize(cells);
}

bool counts_columns(const SampleRow& row) {
  for (int cell = 0; cell < row.size(); ++cell) {
    if (row.cells[cell] != std::to_string(cell)) return false;
  }
  return row.size() > 3;
}

bool is_plain(const SampleRow& row) { return !is_comment(row.line->text); }
bool is_header(const SampleRow& row) { return names_ids(row.cells[0]) || !holds_slot_values(row); }

// Those past the first cell.
std::vector<double> numbers_in(const SampleRow& row) {
  std::vector<double> numbers;
  for (int cell = 1; cell < row.filled; ++cell) {
    if (const auto number = parse_number(row.cells[cell])) numbers.push_back(*number);
  }
  return numbers;
}

bool ascend(const std::vector<double>& numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
}

// Too regular for calls.
bool may_number_loci(const SampleRow& row) {
  const std::vector<double> numbers = numbers_in(row);
  const auto count = static_cast<double>(numbers.size());
  return count >= 3 && std::ssize(numbers) == row.filled - 1 && ascend(numbers) &&
         (count >= 8 || numbers.back() - numbers.front() == count - 1);
}

// Of a line that passes for a header.
bool may_be_row(const SampleRow& row, bool of_alleles) {
  std::vector<std::string> cells(row.cells.begin() + 1, row.cells.begin() + row.filled);
  std::erase(cells, "");
  const auto is_code = [&](const std::string& cell) {
    return of_alleles && (is_missing_call(cell) || cell.starts_with('?') || cell.starts_with('~'));
  };
  const bool has_codes = std::ranges::any_of(cells, is_code);
  if (names_ids(row.cells[0])) return holds_slot_values(row) && (has_codes || !ascend(numbers_in(row)));
  std::ranges::sort(cells);
  return has_codes || std::ranges::any_of(cells, is_slot_value) ||
         (of_alleles && std::ranges::adjacent_find(cells) != cells.end());
}

// Tells the titles, the header and the first row apart.
class Top {
 public:
  Top(const std::vector<SampleRow>& rows, const TextOptions& options, bool of_alleles)
      : rows_(rows), options_(options), of_alleles_(of_alleles), usual_(usual_width(rows)) {
    auto start = std::ranges::find_if(rows, [&](const SampleRow& row) { return is_plain(row) && !is_title(row); });
    if (start == rows.end()) return;
    for (auto next = start + 1; options.has_header != false && next != rows.end() && next - start <= kMostTitles;
         ++next) {
      if (is_title_of(*start, *next)) {
        start = next;
      } else if (is_plain(*next) && holds_slot_values(*next) && next->filled >= usual_) {
        break;
      }
    }
    first_ = &*start;
    if (options.has_header != false && !is_header(*start)) header_ = commented_header();
    if (header_ == nullptr && options.has_header.value_or(is_header(*start) || counts_columns(*start)))
      header_ = first_;
  }

  const SampleRow* header() const { return header_; }
  const SampleRow* first() const { return header_ != nullptr ? header_ : first_; }  // null where there are no rows

  std::int64_t first_line() const {
    if (header_ != nullptr) return header_->line->number + 1;
    // What looks like a comment may be a row whose id starts with #.
    const SampleRow* row = first_;
    while (row != rows_.data() && !is_plain(row[-1]) && row[-1].fits(usual_) && !names_ids(row[-1].cells[0])) --row;
    return row->line->number;
  }

  void warn_of_doubts(const std::string& file, const Warn& warn) const {
    if (options_.has_header) return;
    const auto doubt = [&](const SampleRow& row, const char* reading, const char* answers) {
      warn(fmt::format("{}, line {}: taken as {}; pass {} {}", file, row.line->number, reading,
                       option_for(options_, "header"), answers));
    };
    const auto may_be_lost = [&](const SampleRow& row) {
      if (!of_alleles_ || !is_plain(row) || !row.fits(usual_)) return false;
      return header_ == nullptr || (!names_ids(header_->cells[0]) && row.filled > 1 && holds_slot_values(row));
    };
    if (const SampleRow* title = std::find_if(rows_.data(), first(), may_be_lost); title != first()) {
      doubt(*title, "a title and left out, though it may be a row with few calls", "no if it is one");
    }
    if (header_ == nullptr) {
      if (of_alleles_ && may_number_loci(*first_)) doubt(*first_, "a row, though it may number the loci", "yes or no");
    } else if (counts_columns(*header_)) {
      doubt(*header_, "the header, since it counts the columns", "yes or no");
    } else if (may_be_row(*header_, of_alleles_)) {
      doubt(*header_, "the header, though it may be a row", "yes or no");
    }
  }

 private:
  static constexpr int kMostTitles = 10;  // in a run, that look like rows

  // A title has few cells, which a spreadsheet pads with empty ones.
  bool is_title(const SampleRow& row) const {
    if (of_alleles_ && options_.has_header == false && row.fits(usual_)) return false;
    if (row.filled == 1) return usual_ > 1 && !holds_slot_values(row);
    if (2 * row.size() <= usual_) return true;
    const bool is_sparse = &row != &rows_.back() && row.fits(usual_) && 2 * row.filled <= (&row)[1].filled;
    return is_sparse && !names_ids(row.cells[0]) && (options_.has_header == true || !holds_slot_values(row));
  }

  // Whether `below` is a better header than `row`.
  bool is_title_of(const SampleRow& row, const SampleRow& below) const {
    const bool is_named = names_ids(below.cells[0]);
    if (below.filled > usual_ || below.size() + 1 < usual_ || !is_header(below)) return false;
    if (!is_plain(below)) return is_named && below.fits(usual_) && row.filled < below.filled;
    if (may_be_row(below, of_alleles_)) return !names_ids(row.cells[0]) && 2 * row.filled <= below.filled;
    if (holds_slot_values(below)) {
      return row.filled < below.filled && row.fits(below.size()) && !names_ids(row.cells[0]);
    }
    if (row.filled < below.filled) return true;
    // Where blanks separate cells, a title may have as many, or more.
    return !holds_slot_values(row) &&
           ((is_named && !names_ids(row.cells[0])) || (row.size() != usual_ && below.size() == usual_));
  }

  // Rows that passed for titles or comments may stand between it and the first.
  const SampleRow* commented_header() const {
    for (const SampleRow* row = first_; row != rows_.data() && row[-1].size() == first_->size();) {
      --row;
      if (is_plain(*row) || row->filled < std::min(first_->filled, 2) || !is_header(*row)) continue;
      return row + 1 == first_ || row->filled >= first_->filled ? row : nullptr;
    }
    return nullptr;
  }

  const std::vector<SampleRow>& rows_;
  const TextOptions& options_;
  bool of_alleles_;
  int usual_;
  const SampleRow* first_ = nullptr;  // that is no title
  const SampleRow* header_ = nullptr;
};

}  // namespace

bool names_ids(std::string_view name) {
  const auto names_rows = [](std::string_view word) {
    return is_among(word, {"", "file", "st", "sample", "strain", "isolate", "genome", "accession", "barcode"});
  };
  for (const std::string_view end : {"id", "name", "key"}) {
    if (name.size() < end.size() || !equal_in_any_case(name.substr(name.size() - end.size()), end)) continue;
    const std::string_view front = name.substr(0, name.size() - end.size());
    if (names_rows(front) || std::string_view(" _-.").find(front.back()) != front.npos) return true;
  }
  return names_rows(name) || name == "Unnamed: 0";  // as pandas calls an index that it reads back
}

bool may_start_with_ids(const std::vector<std::string>& names) {
  if (names.size() < 2 || names[0].empty()) return false;
  const auto has_digit = [](const std::string& name) { return std::ranges::any_of(name, is_digit); };
  return is_among(names[0], {"doc", "docid", "document", "index", "row", "label", "mol", "molecule", "compound", "cid",
                             "uid", "uuid", "patient", "no", "number"}) ||
         (names.size() > 2 && !has_digit(names[0]) && std::all_of(names.begin() + 1, names.end(), has_digit));
}

SlotLayout find_slot_layout(const std::vector<Line>& sample, const std::string& file, const TextOptions& options,
                            bool of_alleles, const Warn& warn) {
  SlotLayout layout{.separator = slot_separator(sample)};
  const std::vector<SampleRow> rows = cut_slot_lines(sample, layout.separator);
  const Top top(rows, options, of_alleles);
  if (top.first() == nullptr) return layout;
  top.warn_of_doubts(file, warn);

  const SampleRow* const header = top.header();
  const SampleRow& first = *top.first();
  layout.widths_line = first.line->number;
  layout.first_line = top.first_line();
  layout.width = first.size();
  const auto is_row = [&](const SampleRow& row) { return row.line->number >= layout.first_line && is_plain(row); };
  if (header != nullptr) {
    layout.header.assign(header->cells.begin(), header->cells.begin() + header->filled);
    // R leaves out the name of the column of ids.
    const bool lacks_a_name = std::ranges::all_of(
        rows, [&](const SampleRow& row) { return !is_row(row) || row.size() == header->size() + 1; });
    const auto fills_it = [&](const SampleRow& row) { return is_row(row) && row.filled > header->filled; };
    if (lacks_a_name && std::ranges::any_of(rows, fills_it) && !names_ids(header->cells[0])) {
      layout.header.insert(layout.header.begin(), "");
    }
    layout.width = static_cast<int>(layout.header.size());
  } else {
    // A spreadsheet ends each line with a separator for each empty column.
    const auto fills_last = [&](const SampleRow& row) {
      const bool may_count = is_plain(row) || (of_alleles && holds_slot_values(row));
      return row.line->number >= layout.first_line && may_count && row.filled >= layout.width;
    };
    while (layout.width > 1 && std::ranges::none_of(rows, fills_last)) --layout.width;
  }
  const auto row = std::ranges::find_if(rows, is_row);
  layout.starts_with_ids = (header != nullptr && names_ids(layout.header[0])) ||
                           (row != rows.end() && layout.width > 1 && !parse_number(row->cells[0]));
  return layout;
}

}  // namespace everypair::detail
