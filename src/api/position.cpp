// The position is what the request names, by name, number or pattern; else those of x, y and z that exist.
#include "everypair/api/position.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "everypair/api/names.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"

namespace everypair::detail {
namespace {

const std::array<std::string, 3> kAxisNames{"x", "y", "z"};

std::vector<std::string> default_axes(const TableHeader& table) {
  std::vector<std::string> axes;
  for (const std::string& axis : kAxisNames) {
    const int column = table.find(axis);
    if (column >= 0 && column != table.id_column) axes.push_back(axis);
  }
  return axes;
}

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

// In lower case, with no marks and no unit: `//X` and `x (nm)` both give x.
std::string bare_name(std::string_view name) {
  std::string bare;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (!bare.empty() && (c == '(' || c == '[' || c == '/')) break;
    // Beyond ASCII, all counts as a letter but the no-break space, the byte-order mark and general punctuation.
    const std::string_view rest = name.substr(at);
    if (rest.starts_with("\u00a0") || rest.starts_with("\ufeff") || rest.starts_with("\xe2\x80")) {
      at += c == '\xc2' ? 1 : 2;
    } else if (is_letter(c) || is_digit(c) || (c & 0x80) != 0) {
      bare += to_lower(c);
    }
  }
  return bare;
}

// Such as z_nm or pos_z.
bool suggests_axis(std::string_view name, const std::string& axis) {
  if (name.size() > 1 && to_lower(name[0]) == axis[0] && !is_letter(name[1]) && !is_digit(name[1])) return true;
  const std::string bare = bare_name(name);
  return std::ranges::any_of(std::array{"pos", "position", "coord", "coordinate", "axis"},
                             [&](const char* word) { return bare == axis + word || bare == word + axis; });
}

// All but the labels and the groups.
std::vector<int> possible_axes(const TableHeader& table) {
  const std::vector<std::string>& names = table.columns;
  const int group_column = table.groups ? table.find(*table.groups) : -1;
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(names); ++column) {
    if (column != table.id_column && column != group_column && !names[column].empty()) columns.push_back(column);
  }
  return columns;
}

}  // namespace

Position::Position(const Call& call, std::vector<std::string> typed, const TableHeader& input,
                   const TableHeader& queries, const std::vector<std::string>& stand_ins)
    : call_(call), input_(input), queries_(queries), typed_(std::move(typed)) {
  if (typed_.empty()) axes_ = default_axes(input_);
  const std::vector<std::string>& names = input_.columns;
  for (const std::string& item : typed_) {
    const int column = input_.find(item);
    if (item == "all" && typed_.size() == 1) {
      add_matches("*");
    } else if (column >= 0) {
      axes_.push_back(equal_in_any_case(item, names[column]) ? item : axis_name(column));
    } else if (std::ranges::count(stand_ins, item) > 0) {
      axes_.push_back(item);
    } else if (item.find_first_of("*?[") != item.npos) {
      add_matches(item);
    } else {
      refuse("--position: {} has no column {} ({}){}", input_.name, item, column_list(names), suggestion(item, names));
    }
  }
  std::set<int> seen;
  for (const std::string& axis : axes_) {
    const int column = input_.find(axis);
    if (column >= 0 && !seen.insert(column).second) refuse("--position names {} twice", axis);
  }
}

// Of a column that was given by its number, which stands where its name would not find it in both tables.
std::string Position::axis_name(int column) const {
  const std::string& name = input_.columns[column];
  const auto is_unique = [&](const TableHeader& table) { return std::ranges::count(table.columns, name) == 1; };
  return is_unique(input_) && is_unique(queries_) ? name : fmt::format("#{}", column + 1);
}

void Position::add_matches(const std::string& pattern) {
  const std::vector<std::string>& names = input_.columns;
  const std::size_t before = axes_.size();
  for (const int column : possible_axes(input_)) {
    if (!matches(pattern, names[column])) continue;
    axes_.push_back(names[column]);
    matched_.push_back(column);
  }
  if (axes_.size() == before && pattern != "*") {
    refuse("--position: no column of {} matches {} ({})", input_.name, pattern, column_list(names));
  }
  patterns_.push_back(pattern);
}

void Position::check(const std::vector<std::string>& also_read) const {
  const std::vector<std::string>& names = input_.columns;
  if (axes_.empty()) {
    const bool has_sky = input_.find("ra") >= 0 && input_.find("dec") >= 0;
    refuse("{} has none of the columns x, y, z ({}); name the position with --position a,b,... or --position all{}",
           input_.name, column_list(names), has_sky ? ". A search of the sky takes --sky ra,dec" : "");
  }
  std::vector<bool> is_read(names.size());
  for (const std::string& name : also_read) {
    if (const int column = input_.find(name); column >= 0) is_read[column] = true;
  }
  if (&queries_ != &input_) check_queries(also_read);
  if (typed_.empty()) check_default(is_read);
  for (const int column : matched_) {
    if (!is_read[column]) continue;
    call_.warn(
        fmt::format("--position {}: the column {} is taken as an axis, though the formula also reads it by name; "
                    "name the axes with --position a,b,...",
                    fmt::join(typed_, ","), names[column]));
  }
}

void Position::check_default(const std::vector<bool>& is_read) const {
  check_left_out(input_);
  const std::vector<std::string>& names = input_.columns;
  std::vector<std::string> spelled;
  std::vector<bool> is_explained = is_read;
  bool reads_a_capital = false;
  std::size_t capitals = 0;
  for (const std::string& axis : axes_) {
    const int column = input_.find(axis);
    spelled.push_back(names[column]);
    is_explained[column] = true;
    if (names[column] == axis) continue;
    ++capitals;
    reads_a_capital = reads_a_capital || is_read[column];
  }
  const std::string assumed = fmt::format("{}: the position is taken to be {}", input_.name, fmt::join(spelled, ", "));

  // Z beside x and y may be an atomic number.
  if (capitals > 0 && capitals < axes_.size()) {
    if (reads_a_capital) {
      refuse("{}: {} differ in letter case, and the formula reads the capital by name; name the axes with --position",
             input_.name, fmt::join(spelled, ", "));
    }
    return call_.warn(assumed + ", though they differ in letter case; name the axes with --position");
  }
  // A z alone may be a redshift, and a y alone a label.
  const bool skips_an_axis = !std::equal(axes_.begin(), axes_.end(), kAxisNames.begin());
  if (skips_an_axis && !std::ranges::all_of(possible_axes(input_), [&](int column) { return is_explained[column]; })) {
    call_.warn(fmt::format("{} alone ({}); name the axes with --position", assumed, column_list(names)));
  }
}

// A column that nearly bears the name of a missing axis.
void Position::check_left_out(const TableHeader& table) const {
  for (const std::string& axis : kAxisNames) {
    if (table.find(axis) >= 0) continue;
    for (const int column : possible_axes(table)) {
      const std::string& name = table.columns[column];
      const std::string bare = bare_name(name);
      if (bare != axis && !suggests_axis(name, axis)) continue;
      const std::string doubt = fmt::format(
          "{}: the column {} looks like the axis {}, but is left out of the position ({}); name the axes with "
          "--position, which takes this one as '#{}'",
          table.name, shown(name), axis, fmt::join(axes_, ", "), column + 1);
      if (bare == axis) refuse("{}", doubt);
      call_.warn(doubt);
    }
  }
}

// Queries of more dimensions than the input would otherwise lose the last ones unnoticed.
void Position::check_queries(const std::vector<std::string>& also_read) const {
  if (typed_.empty()) {
    const std::vector<std::string> own = default_axes(queries_);
    if (own != axes_) {
      refuse("the position is {} in {}, but {} in {}; name it with --position", fmt::join(axes_, ", "), input_.name,
             own.empty() ? "missing" : fmt::format("{}", fmt::join(own, ", ")), queries_.name);
    }
    check_left_out(queries_);
  }
  std::set<int> used;
  for (const std::string& name : axes_) used.insert(queries_.find(name));
  for (const std::string& name : also_read) used.insert(queries_.find(name));
  for (const int column : possible_axes(queries_)) {
    const std::string& name = queries_.columns[column];
    const auto matches_it = [&](const std::string& pattern) { return matches(pattern, name); };
    if (used.contains(column) || std::ranges::none_of(patterns_, matches_it)) continue;
    refuse("--position {}: {} has the column {}, but {} does not; name the axes with --position a,b,...",
           fmt::join(typed_, ","), queries_.name, name, input_.name);
  }
}

}  // namespace everypair::detail
