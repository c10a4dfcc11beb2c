// The header of an XYZ frame: the number of atoms, and a comment, which in extended XYZ describes columns and cell.
#include <algorithm>
#include <cmath>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/trajectory.hpp"

namespace everypair::detail {
namespace {

// Takes a word off the front, or what quotes or brackets enclose.
std::string_view take_item(std::string_view& text) {
  constexpr std::string_view kOpeners = "\"'{[";
  constexpr std::string_view kClosers = "\"'}]";
  text = trim(text);
  const std::size_t kind = text.empty() ? text.npos : kOpeners.find(text.front());
  const std::size_t start = kind == text.npos ? 0 : 1;
  std::size_t end = start == 0 ? std::min(text.find_first_of(" \t=", 1), text.size()) : 1;
  for (int depth = 1; start == 1 && end < text.size(); end += text[end] == '\\' ? 2 : 1) {
    depth += text[end] == kClosers[kind] ? -1 : text[end] == kOpeners[kind] ? 1 : 0;
    if (depth == 0) break;
  }
  const std::string_view item = text.substr(start, end - start);
  text.remove_prefix(std::min(end + start, text.size()));
  return item;
}

// Of `key=value` in a comment.
std::optional<std::string_view> value_of(std::string_view key, std::string_view comment) {
  while (!comment.empty()) {
    const std::string_view item = take_item(comment);
    comment = trim(comment);
    if (!comment.starts_with('=')) continue;
    comment.remove_prefix(1);
    const std::string_view value = take_item(comment);
    if (equal_in_any_case(item, key)) return value;
  }
  return std::nullopt;
}

std::optional<PeriodicCell> cell_of(std::string_view comment) {
  constexpr std::string_view kSeparators = " \t,[]";
  const std::vector<std::string_view> numbers = split_words(value_of("Lattice", comment).value_or(""), kSeparators);
  const std::vector<std::string_view> flags = split_words(value_of("pbc", comment).value_or("T T T"), kSeparators);
  if (numbers.size() != 9 || (flags.size() != 3 && flags.size() != 1)) return std::nullopt;
  PeriodicCell cell;
  for (std::size_t k = 0; k < 9; ++k) {
    const std::optional<double> number = parse_number(numbers[k]);
    if (!number || !std::isfinite(*number)) return std::nullopt;
    cell.vectors[k / 3][k % 3] = *number;
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const char flag = to_lower(flags[axis % flags.size()].front());
    cell.is_periodic[axis] = flag == 't' || flag == '1';
  }
  return cell;
}

// From such as species:S:1:pos:R:3:forces:R:3. Empty where it is not of that form.
std::vector<std::string> names_of_properties(std::string_view properties) {
  const std::vector<std::string_view> parts = split_words(properties, ":");
  std::vector<std::string> names;
  for (std::size_t at = 0; parts.size() % 3 == 0 && at < parts.size(); at += 3) {
    const std::int64_t count = parse_count(parts[at + 2]).value_or(0);
    if (count == 0 || count > kMaxInputColumns - std::ssize(names)) return {};
    const bool is_position = count == 3 && equal_in_any_case(parts[at], "pos");
    for (int item = 0; item < count; ++item) {
      const std::string name = count == 1 ? std::string(parts[at]) : fmt::format("{}{}", parts[at], item + 1);
      names.push_back(is_position ? std::string(1, "xyz"[item]) : name);
    }
  }
  return names;
}

// How many of x, y and z are among the words.
std::int64_t count_axes(const std::vector<std::string_view>& words) {
  return std::ranges::count_if(std::array{"x", "y", "z"}, [&](std::string_view axis) {
    return std::ranges::any_of(words, [&](std::string_view word) { return equal_in_any_case(word, axis); });
  });
}

// Some write the names of the columns as the comment, and a table may have its number of rows above its header.
std::vector<std::string> plain_names(std::string_view comment, std::string_view atom) {
  Cells cells;
  cells.split(atom, kBlanks, kMaxInputColumns + 1);
  const std::vector<std::string_view> words = split_words(comment, " \t#\"");
  if (std::ssize(words) == cells.size() && count_axes(words) >= 2) {
    const bool is_prose = count_axes({words.front()}) == 1 && !parse_number(cells[0]);  // x above an element
    if (!is_prose) return {words.begin(), words.end()};
  }
  std::vector<std::string> names{"species", "x", "y", "z"};
  names.resize(std::max(4, cells.size()));
  return names;
}

FrameHeader read_xyz_header(LineCursor& cursor) {
  const std::optional<std::int64_t> atoms = parse_count(cursor.line());
  if (!atoms) {
    cursor.refuse_line("an XYZ frame starts with its number of atoms, not with {}; check the number of the frame above",
                       shown(trim(cursor.line())));
  }
  FrameHeader header{*atoms, cursor.number()};
  std::string comment;
  cursor.advance_even_to_comment();
  if (cursor.number() == header.count_line + 1) {
    comment = cursor.line();
    cursor.advance();
  } else if (trim(cursor.line()).starts_with('#')) {
    cursor.advance();
  }
  header.cell = cell_of(comment);
  const std::optional<std::string_view> properties = value_of("Properties", comment);
  header.names = properties ? names_of_properties(*properties) : plain_names(comment, cursor.line());
  header.names_line = properties ? header.count_line + 1 : cursor.number();
  if (header.names.empty()) {
    cursor.refuse_at(header.names_line, "Properties must be NAME:TYPE:COUNT for each, in at most {} columns, not {}",
                     kMaxInputColumns, shown(properties.value_or("")));
  }
  return header;
}

bool looks_like_element(const Line& atom) {
  const std::string_view word = split_words(atom.text).front();
  return word.size() <= 2 && word.front() != to_lower(word.front()) && is_letter(word.back());
}

bool matches_xyz(std::span<const Line> lines, std::string_view path) {
  const std::optional<std::int64_t> count = parse_count(lines.front().text);
  if (!count || lines.size() < 2) return false;
  const bool has_comment = lines[1].number == lines[0].number + 1;
  const std::string_view comment = has_comment ? lines[1].text : std::string_view();
  if (value_of("Properties", comment) && !is_comment(comment)) return true;

  const std::span<const Line> atoms = lines.subspan(has_comment ? 2 : 1);
  const std::vector<std::string_view> first = split_words(atoms.empty() ? std::string_view() : atoms.front().text);
  if (first.size() < 4 || !std::all_of(&first[1], &first[3] + 1, parse_number)) return false;

  // It may still be a table with a number for its title, and a header.
  const std::vector<std::string_view> words = split_words(comment);
  const bool count_fits =
      *count == std::ssize(atoms) || (*count < std::ssize(atoms) && parse_count(atoms[*count].text));
  return words.size() < first.size() || count_fits || without_compression_ending(path).ends_with("xyz") ||
         value_of("Lattice", comment) || (looks_like_element(atoms.front()) && count_axes(words) == 0);
}

}  // namespace

const TrajectoryFormat kXyzFormat{"XYZ", matches_xyz, read_xyz_header,
                                  [](std::unique_ptr<TableReader> table, const FrameHeader&) { return table; }};

}  // namespace everypair::detail
