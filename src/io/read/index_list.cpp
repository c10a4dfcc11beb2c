// Reads lists of row numbers or triangle indices.
#include <algorithm>
#include <cmath>

#include "everypair/core/growing_array.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/input_memory.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/text_rows.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {
namespace {

class IndexList {
 public:
  IndexList(const std::vector<std::int64_t>& limits, bool one_based, const Warn& warn, std::string_view advice)
      : limits_(limits), base_(one_based ? 1 : 0), warn_(warn), advice_on_values_(advice) {}

  Array read_text(ByteStream stream) {
    LineReader lines(std::move(stream));
    TextRows rows(lines, find_layout(lines.sample(), lines, {}, warn_), warn_);
    const TextLayout& layout = rows.layout();
    const int first = layout.has_row_names ? 1 : 0;
    const std::vector<int> cells = choose_columns(layout.header, first, layout.width, lines.name());
    // Whole numbers alone leave a line of text unexplained, unless it is plainly a header.
    for (const std::string& name : layout.header) {
      if (layout.first_line > 1 && starts_like_number(name)) {
        lines.refuse_at(layout.width_line, "this is neither a header nor a line of whole numbers");
      }
    }
    while (rows.next()) {
      if (cells.empty()) {
        lines.refuse_line("{}, but a line of this list has {}{}", counted(layout.width - first, "number"), width(),
                          advice(layout.width - first));
      }
      if (add_plain_rows(rows, cells)) continue;
      for (int column = 0; column < width(); ++column) add_cell(rows, cells[column], column, lines);
    }
    return finish(lines.name());
  }

  Array read_array(ArrayFile& array) {
    std::vector<std::string> names;
    std::vector<std::pair<int, std::int64_t>> places;
    std::int64_t items = 0;
    for (int field = 0; field < std::ssize(array.fields); ++field) {
      items += array.fields[field].items;
      for (std::int64_t item = 0; item < std::min<std::int64_t>(array.fields[field].items, width() + 1); ++item) {
        names.push_back(array.fields[field].items == 1 ? array.fields[field].name : "");
        places.emplace_back(field, item);
      }
    }
    const std::vector<int> chosen = choose_columns(names, 0, static_cast<int>(names.size()), array.name);
    if (chosen.empty() && array.rows > 0) {
      refuse("{}: {} a row, but a row of this list has {}{}", array.name, counted(items, "number"), width(),
             advice(items));
    }
    const bool is_mask =
        std::ranges::any_of(chosen, [&](int place) { return array.fields[places[place].first].element.is_truth; });
    if (is_mask && width() > 1)
      refuse("{}: it holds truth values, and no pairs; save numpy.argwhere of it", array.name);
    if (is_mask && array.rows != limits_[0]) {
      refuse("{}: it holds {}, but needs one for each of {}", array.name, counted(array.rows, "truth value"),
             limits_[0]);
    }
    check_memory(static_cast<double>(array.rows) * width() * sizeof(std::int64_t), array.name);
    const std::int64_t block = array.block_rows();
    for (std::int64_t first = 0; first < array.rows; first += block) {
      const std::int64_t count = std::min(block, array.rows - first);
      std::vector<Values> columns;
      for (const int place : chosen) {
        if (!array.fields[places[place].first].element.is_number()) refuse("{}: it does not hold numbers", array.name);
        Values& values = columns.emplace_back(array.values(places[place].first, first, count));
        values.data = values.at(0, places[place].second);
      }
      for (std::int64_t row = 0; row < count; ++row) {
        if (is_mask) {
          if (columns[0].integer(row, 0) != 0) indices_.push_back(first + row);
          continue;
        }
        for (int column = 0; column < width(); ++column) add_value(columns[column], row, column, array.name, first);
      }
    }
    return is_mask ? indices_.finish(Type::i64) : finish(array.name);
  }

 private:
  int width() const { return static_cast<int>(limits_.size()); }

  std::string advice(std::int64_t columns) const {
    return columns > width() && !advice_on_values_.empty() ? fmt::format("; {}", advice_on_values_) : "";
  }

  // Truth values lose their type in text.
  Array finish(const std::string& file) {
    Array list = indices_.finish(Type::i64);
    const bool is_as_long_as_a_mask = width() == 1 && base_ == 0 && list.size() == limits_[0] && list.size() > 2;
    if (is_as_long_as_a_mask && std::ranges::max(list.as<std::int64_t>()) <= 1) {
      warn_(
          fmt::format("{}: its 0 and 1 are taken as row numbers, though there is one for each row; save a mask as "
                      "truth values in .npy, or list the rows",
                      file));
    }
    return list;
  }

  // The result of a search is a list as it stands.
  void check_values(const std::vector<std::string>& names, int first, int i, int j, const std::string& file) const {
    for (int column = first; column < std::ssize(names) && !advice_on_values_.empty(); ++column) {
      if (column == i || column == j || names[column] == "distance" || names[column] == "similarity") continue;
      return warn_(
          fmt::format("{}: only i and j are read, and not {}; {}", file, shown(names[column]), advice_on_values_));
    }
  }

  // The columns called `i` and `j`, else all from `first` on; none where neither fits.
  std::vector<int> choose_columns(const std::vector<std::string>& names, int first, int end,
                                  const std::string& file) const {
    const int i = find_column(names, "i", file);
    const int j = find_column(names, "j", file);
    if (i >= 0 && j >= 0 && width() == 2) {
      check_values(names, first, i, j, file);
      return {i, j};
    }
    if (i >= 0 && j < 0 && width() == 1) return {i};
    std::vector<int> columns;
    for (int column = first; column < end && end - first == width(); ++column) columns.push_back(column);
    return columns;
  }

  static bool to_whole(double number, double exact_to, std::int64_t& index) {
    if (!(std::abs(number) <= exact_to)) return false;
    index = static_cast<std::int64_t>(number);
    return static_cast<double>(index) == number;
  }

  bool add(std::int64_t index, int column) {
    if (index < base_ || index - base_ >= limits_[column]) return false;
    indices_.push_back(index - base_);
    return true;
  }

  // This row and those ahead of it, up to one that `add_cell` must look at. False where that is this row.
  bool add_plain_rows(TextRows& rows, const std::vector<int>& cells) {
    const std::int64_t step = width();
    std::int64_t count = rows.rows_ahead() + 1;
    plain_.resize(count * step);
    for (int column = 0; column < step; ++column) {
      const ParsedCell* const first = rows.cells() + cells[column];
      const std::int64_t row_cells = rows.layout().width;
      const std::int64_t base = base_;
      const std::int64_t limit = limits_[column];
      for (std::int64_t row = 0; row < count; ++row) {
        std::int64_t index = 0;
        const bool is_whole = to_whole(first[row * row_cells].settled_number(), 0x1p53 - 1, index);
        if (!is_whole || index < base || index - base >= limit) count = row;
        plain_[row * step + column] = index - base;
      }
    }
    indices_.append(std::as_bytes(std::span(plain_).first(count * step)));
    if (count > 1) rows.skip(static_cast<int>(count) - 1);
    return count > 0;
  }

  void add_cell(TextRows& rows, int cell, int column, const LineReader& lines) {
    std::int64_t index = 0;
    double number = 0;
    const bool is_whole =
        parse_exactly(rows[cell], index) || (rows.number(cell, number) && to_whole(number, 0x1p53, index));
    if (!is_whole || !add(index, column)) lines.refuse_line("{}", complaint(rows[cell], is_whole, index, column));
  }

  void add_value(const Values& values, std::int64_t row, int column, const std::string& file, std::int64_t first) {
    const Element& element = values.element;
    std::int64_t index = element.is_integer() ? static_cast<std::int64_t>(values.integer(row, 0)) : 0;
    const double exact_to = element.size == 2 ? 0x1p11 : element.size == 4 ? 0x1p24 : 0x1p53;
    const bool is_whole = element.is_integer() || to_whole(values.number(row, 0), exact_to, index);
    if (is_whole && add(index, column)) return;
    refuse("{}, row {}: {}", file, first + row, complaint(values.text(row, 0), is_whole, index, column));
  }

  std::string complaint(std::string_view text, bool is_whole, std::int64_t index, int column) const {
    if (!is_whole) return fmt::format("{} is not an exact whole number", shown(text));
    const bool may_be_one_based = base_ == 0 && index == limits_[column];
    return fmt::format("{} is out of range: the numbers run from {} to {}{}", trim(text), base_,
                       limits_[column] - 1 + base_, may_be_one_based ? "; if they start at 1, add --one-based" : "");
  }

  const std::vector<std::int64_t>& limits_;
  std::int64_t base_;
  const Warn& warn_;
  std::string_view advice_on_values_;
  GrowingArray indices_;
  std::vector<std::int64_t> plain_;
};

}  // namespace

Array read_index_list(const Input& given, const std::vector<std::int64_t>& limits, bool one_based, Ranks& ranks,
                      const std::function<void(const std::string&)>& warn, std::string_view advice_on_values) {
  const State state = ranks.from_root([&] {
    OpenedInput input = open_input(given, false, warn);
    IndexList list(limits, one_based, warn, advice_on_values);
    return State{{"indices", input.text ? list.read_text(std::move(*input.text)) : list.read_array(*input.array)}};
  });
  return entry(state, "indices");
}

}  // namespace everypair::detail
