// Gives equal labels equal codes, and reads files of labels.
#include "everypair/io/read/row_groups.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

// Calls `action(the field in words, row, cell)`. The field must hold one `thing` a row.
template <class Action>
void each_cell(ArrayFile& array, int field, const char* thing, const Action& action) {
  const auto& [name, element, items] = array.fields[field];
  const std::string what = name.empty() ? "the array" : shown(name);
  if (items != 1 || element.kind == Element::Kind::other) {
    refuse("{}: {} does not hold one {} a row", array.name, what, thing);
  }
  const std::int64_t block = array.block_rows();
  for (std::int64_t first = 0; first < array.rows; first += block) {
    const std::int64_t count = std::min(block, array.rows - first);
    const Values values = array.values(field, first, count);
    for (std::int64_t row = 0; row < count; ++row) action(what, first + row, values.text(row, 0));
  }
}

}  // namespace

bool RowGroups::add(std::string_view label) {
  if (label.empty() || std::isnan(parse_number(label).value_or(0))) return false;
  codes_.push_back(is_by_value_ ? values_.code(label).value() : texts_.place(label));
  return true;
}

void RowGroups::add_field(ArrayFile& array, int field) {
  each_cell(array, field, "label", [&](const std::string& what, std::int64_t row, const std::string& cell) {
    if (!add(cell)) refuse("{}, row {}: {} is empty or NaN", array.name, row, what);
  });
}

bool RowGroups::add_preference(std::string_view cell) {
  return !std::isnan(preferences_.emplace_back(parse_number(cell).value_or(NAN)));
}

void RowGroups::add_preferences(ArrayFile& array, int field) {
  each_cell(array, field, "number", [&](const std::string& /*what*/, std::int64_t row, const std::string& cell) {
    if (!add_preference(cell)) refuse("{}, row {}: --prefer needs a number, not {}", array.name, row, shown(cell));
  });
}

std::int64_t RowGroups::add_lines(ByteStream stream) {
  LineReader lines(std::move(stream));
  Cells cells;
  std::int64_t last = 0;
  std::int64_t blank = 0;
  std::string_view line;
  while (lines.next(line)) {
    // A spreadsheet ends each line with a separator for each empty column.
    line = trim(line.substr(0, line.find_last_not_of(",;\t ") + 1));
    if (line.empty()) continue;
    if (blank == 0 && last != 0 && lines.number() > last + 1) blank = last + 1;
    // #1 is a label.
    const bool is_remark = line == "#" || (line.front() == '#' && is_blank(line[1]));
    if (last != 0 || !is_remark) last = lines.number();
    if (is_remark) continue;
    if (line.starts_with('"') && cells.split(line, '\n', 1) == Cells::Fault::none) line = cells[0];
    if (!add(line)) lines.refuse_line("the label is empty or NaN, which names no group");
  }
  return blank;
}

void RowGroups::add_file(const Input& given, std::int64_t rows, const std::string& owner, const Warn& warn) {
  OpenedInput input = open_input(given, false, warn);
  const std::string name = input.array ? input.array->name : input.text->name();
  const std::int64_t before = std::ssize(codes_);
  std::int64_t blank = 0;
  if (input.text) {
    blank = add_lines(std::move(*input.text));
  } else if (input.array->fields.size() == 1) {
    add_field(*input.array, 0);
  } else {
    refuse("{}: it holds {}; save the labels alone", name, counted(std::ssize(input.array->fields), "column"));
  }

  const std::int64_t labels = std::ssize(codes_) - before;
  if (labels != rows) {
    std::string cure;
    if (labels > rows && input.text) cure = "; it takes a label a line and no header, and a comment starts with '# '";
    if (labels < rows && blank != 0) cure = fmt::format("; line {} is empty, and every row needs a label", blank);
    refuse("{} has {}, but {} has {}{}", name, counted(labels, "label"), owner, counted(rows, "row"), cure);
  }
  if (blank != 0) warn(fmt::format("{}, line {}: an empty line is left out and labels no row", name, blank));
}

Array RowGroups::finish(std::int64_t input_rows, const Warn& warn) {
  if (!texts_.empty()) {
    // Codes count up as labels first appear.
    const Labels labels = texts_.finish();
    const auto queries = std::span(codes_).subspan(input_rows);
    if (queries.empty() && input_rows > 1 && labels.size() == input_rows) {
      warn(fmt::format("--groups leaves no pair out, since no two labels are equal; a whole line is one, as {}",
                       shown(labels[0])));
    }
    if (!queries.empty() && std::ranges::min(queries) > std::ranges::max(std::span(codes_).first(input_rows))) {
      warn(
          fmt::format("--groups leaves no pair out, since no query has a label of the input's; they are compared as "
                      "text, as {} with {}",
                      shown(labels[queries.front()]), shown(labels[0])));
    }
  }
  return Array(std::move(codes_));
}

void refuse_group_column(const std::string& file, const BitOptions& options, std::string_view reason) {
  refuse("--skip-same: {} has no column {} ({}); for such a file, {} FILE gives a label for each row", file,
         shown(options.skip_same), reason, options.text.is_of_queries ? "--query-groups" : "--groups");
}

}  // namespace everypair::detail
