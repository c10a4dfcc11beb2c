// A row holds mostly calls or numbers, and a header mostly names. The right separator cuts most lines into most cells.
#include "everypair/io/read/slot_layout.hpp"

#include <algorithm>
#include <array>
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

bool names_ids(std::string_view cell) {
  static constexpr std::array<std::string_view, 8> kNames{"",   "file",   "name",   "id",
                                                          "st", "sample", "strain", "isolate"};
  return std::ranges::any_of(kNames, [&](std::string_view name) { return equal_in_any_case(cell, name); });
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

}  // namespace

SlotLayout find_slot_layout(const std::vector<Line>& sample, const std::string& file, const TextOptions& options,
                            const Warn& warn) {
  SlotLayout layout{.separator = slot_separator(sample)};
  const std::vector<SampleRow> rows = cut_slot_lines(sample, layout.separator);
  const int usual = usual_width(rows);
  const auto is_plain = [&](const SampleRow& row) { return !is_comment(row.line->text); };

  // Titles come first, and have few cells.
  const auto start = std::ranges::find_if(rows, [&](const SampleRow& row) {
    return is_plain(row) && (row.filled > 1 ? 2 * row.size() > usual : usual == 1 || holds_slot_values(row));
  });
  if (start == rows.end()) return layout;
  const SampleRow* header = nullptr;
  const auto is_header = [&](const SampleRow& row) { return names_ids(row.cells[0]) || !holds_slot_values(row); };
  if (start != rows.begin() && !is_header(*start) && start[-1].size() == start->size() && !is_plain(start[-1])) {
    if (options.has_header != false && is_header(start[-1])) header = &start[-1];
  }
  if (header == nullptr && options.has_header.value_or(is_header(*start) || counts_columns(*start))) header = &*start;
  // Where blanks separate cells, a title may have as many.
  for (auto next = start + 1; header == &next[-1] && next != rows.end() && !holds_slot_values(*next); ++next) {
    if (next->size() == usual && header->size() != usual && is_plain(*next)) header = &*next;
  }
  if (header != nullptr && !options.has_header && counts_columns(*header)) {
    warn(fmt::format("{}, line {}: taken as the header, since it counts the columns; pass {} yes or no", file,
                     header->line->number, option_for(options, "header")));
  }

  const SampleRow& first = header != nullptr ? *header : *start;
  layout.widths_line = first.line->number;
  layout.first_line = first.line->number + (header != nullptr ? 1 : 0);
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
    const auto fills_last = [&](const SampleRow& row) { return is_row(row) && row.filled >= layout.width; };
    while (layout.width > 1 && std::ranges::none_of(rows, fills_last)) --layout.width;
  }
  const auto row = std::ranges::find_if(rows, is_row);
  layout.starts_with_ids = (header != nullptr && names_ids(layout.header[0])) ||
                           (row != rows.end() && layout.width > 1 && !parse_number(row->cells[0]));
  return layout;
}

}  // namespace everypair::detail
