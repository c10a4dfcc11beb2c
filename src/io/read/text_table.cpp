// Reads the columns of a table in text, in one pass.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "everypair/core/rounding.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/table_reader.hpp"
#include "everypair/io/read/text_rows.hpp"

namespace everypair::detail {
namespace {

class TextTable : public TableReader {
 public:
  TextTable(LineReader lines, TextLayout found, const TableOptions& options)
      : lines_(std::move(lines)), rows_(lines_, std::move(found), options.warn), warn_(options.warn) {
    file = lines_.name();
    const TextLayout& layout = rows_.layout();
    if (layout.width == 1 && !layout.header.empty() && layout.header.front().starts_with('>')) {
      refuse("{}: this is FASTA, and no table of numbers", file);
    }
    // Row names are no column, unless --columns gives them a name.
    first_cell_ = layout.has_row_names && std::ssize(options.columns) != layout.width ? 1 : 0;
    std::vector<std::string> header = layout.header;
    if (!header.empty()) header.erase(header.begin(), header.begin() + first_cell_);
    for (std::size_t column = 0; column < header.size(); ++column) {
      if (header[column].empty()) header[column] = fmt::format("column{}", column + 1);
    }
    name_columns(header, layout.width - first_cell_, options);
    const CommentedHeader& comment = layout.names_in_doubt;
    if (comment.line != 0 && header.empty() && options.columns.empty() &&
        std::search(comment.names.begin(), comment.names.end(), names.begin(), names.end(), equal_in_any_case) ==
            comment.names.end()) {
      warn_(fmt::format(
          "{}, line {}: this comment is not taken as the header, so the columns are {}; if it names them, pass {} {}",
          file, comment.line, shown(names), option_for(options.text, "columns"),
          comment.names.size() == names.size() ? fmt::format("{}", fmt::join(comment.names, ",")) : "a,b,..."));
    }
    has_row_ = rows_.next();
    if (!has_row_) refuse("{}: the table is empty: no row follows the header in line {}", file, layout.width_line);
  }

  Table read(TableRead& read) override {
    std::vector<Column> columns;
    columns.reserve(read.requests.size());
    for (const ColumnRequest& request : read.requests) {
      columns.push_back({request, request.column + first_cell_, GrowingArray(read.spill_bytes),
                         MixedColumn(request.type, read.spill_bytes)});
    }
    Table table;
    RowNames row_names;
    const int width = rows_.layout().width;
    for (; has_row_; has_row_ = rows_.next()) {
      // A column at a time where no cell can be refused or tell anything new; else a cell at a time, in their order.
      const int plain = count_plain_rows(columns);
      for (Column& column : columns) {
        if (plain > 0) {
          add_plain_cells(column, plain);
        } else {
          add_cell(column, read.groups);
        }
      }
      const int rows = std::max(plain, 1);
      for (int row = 0; row < rows && id_column >= 0; ++row) {
        table.ids.push_back(rows_.cells()[row * width + id_column + first_cell_].text());
      }
      for (int row = 0; row < rows && id_column < 0 && first_cell_ > 0; ++row) {
        row_names.push_back(rows_.cells()[row * width].text());
      }
      table.rows += rows;
      if (rows > 1) rows_.skip(rows - 1);
    }
    if (id_column < 0) table.ids = row_names.finish();
    for (Column& column : columns) {
      const ColumnRequest& request = column.request;
      table.columns.push_back(request.as == As::anything
                                  ? column.mixed.finish(read.words[request.column])
                                  : column.values.finish(request.as == As::group ? Type::i64 : request.type));
    }
    return table;
  }

 private:
  using As = ColumnRequest::As;

  struct Column {
    ColumnRequest request;
    int cell;
    GrowingArray values;
    MixedColumn mixed;
    bool is_rounded = false;
  };

  // From this row on. It looks twice as far as it last got, so that a table of few plain rows is not searched in vain.
  int count_plain_rows(const std::vector<Column>& columns) {
    const int width = rows_.layout().width;
    int rows = std::min(rows_.rows_ahead() + 1, reach_);
    const int tried = rows;
    for (const Column& column : columns) {
      const As as = column.request.as;
      const double most = column.request.type == Type::f32 ? std::numeric_limits<float>::max() : INFINITY;
      const auto cut_at = [&](auto is_odd) {
        const ParsedCell* const cells = rows_.cells() + column.cell;
        int row = 0;
        while (row < rows && !is_odd(cells[row * width])) ++row;
        rows = row;
      };
      if (as == As::group) cut_at([](const ParsedCell&) { return true; });
      if (as == As::number || as == As::number_or_nan) {
        cut_at([&](const ParsedCell& cell) { return cell.has_new_mark || !(std::abs(cell.number) <= most); });
      }
    }
    reach_ = rows == tried ? std::max(reach_, 2 * rows) : 2 * rows + 1;
    return rows;
  }

  void add_plain_cells(Column& column, int rows) {
    const int width = rows_.layout().width;
    const ParsedCell* const cells = rows_.cells() + column.cell;
    const auto add_as = [&](auto zero) {
      auto* const values = reinterpret_cast<decltype(zero)*>(column.values.extend(rows * sizeof zero));
      const double exact_below = exact_integers_below(column.request.type);
      for (int row = 0; row < rows; ++row) {
        const double number = cells[row * width].number;
        values[row] = static_cast<decltype(zero)>(number);
        if (std::abs(number) >= exact_below) [[unlikely]]
          check_rounding(column, row);
      }
    };
    if (column.request.as == As::anything) {
      for (int row = 0; row < rows; ++row) add_anything(column.mixed, cells[row * width]);
    } else if (column.request.type == Type::f64) {
      add_as(0.0);
    } else {
      add_as(0.0F);
    }
  }

  // Of the cell so many rows ahead.
  void check_rounding(Column& column, int ahead) const {
    const std::string_view cell = rows_.cells()[ahead * rows_.layout().width + column.cell].text();
    if (column.is_rounded || !loses_digits(cell, column.request.type)) return;
    column.is_rounded = true;
    warn_(rounding_warning(fmt::format("{}, line {}", file, lines_.number() + ahead), names[column.request.column],
                           cell, column.request.type));
  }

  void add_anything(MixedColumn& column, const ParsedCell& cell) const {
    const std::string_view text = cell.text();
    if (column.holds_words()) return column.push_word(text);
    double number = cell.number;
    if (!std::isnan(cell.settled_number())) return column.push_number(text, number);
    if (const char mark = rows_.layout().decimal_mark; mark != 0) {
      return column.push_back(text,
                              text.find(mark == '.' ? ',' : '.') == text.npos ? parse_number(text) : std::nullopt);
    }
    if (!std::isnan(number) || parse_exactly(text, number)) return column.push_number(text, number);
    // A column that is only passed on must not put the decimal mark in doubt.
    const bool is_doubtful =
        rows_.layout().decimal_comma_line == 0 && !rows_.has_decimal_commas() && text.find(',') != text.npos;
    column.push_back(text, is_doubtful ? std::nullopt : parse_number(text));
  }

  void add_cell(Column& column, GroupCodes& groups) {
    const ColumnRequest& request = column.request;
    const int cell = column.cell;
    if (request.as == As::anything) return add_anything(column.mixed, rows_.cells()[cell]);
    if (request.as == As::group) {
      const std::optional<std::int64_t> code = groups.code(rows_[cell]);
      if (!code) refuse_cell(request, "which names no group");
      return column.values.push_back(*code);
    }
    double number = rows_.cells()[cell].settled_number();
    const bool is_number = !std::isnan(number) || rows_.number(cell, number);
    if (!is_number || std::isnan(number)) {
      if (!is_number && !is_missing(rows_[cell])) refuse_cell(request, why_no_number(rows_[cell]));
      if (request.as == As::number) refuse_cell(request, "which is not a number (NaN)");
      number = std::nan("");
    }
    if (std::abs(number) >= exact_integers_below(request.type)) check_rounding(column, 0);
    if (request.type == Type::f64) return column.values.push_back(number);
    const auto single = static_cast<float>(number);
    if (std::isinf(single) && !std::isinf(number)) refuse_cell(request, "which is too large for single precision");
    column.values.push_back(single);
  }

  static const char* why_no_number(std::string_view text) {
    if (!starts_like_number(text)) return "which is not a number";
    double ignored = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), ignored).ec == std::errc::result_out_of_range) {
      return "which is too large";
    }
    return "which is not a number; write numbers with no thousands separators, units or other signs";
  }

  [[noreturn]] void refuse_cell(const ColumnRequest& request, const char* why) const {
    const std::string_view cell = rows_[request.column + first_cell_];
    if (cell.empty()) lines_.refuse_line("column {} is empty", shown(names[request.column]));
    lines_.refuse_line("column {} holds {}, {}", shown(names[request.column]), shown(cell), why);
  }

  LineReader lines_;
  TextRows rows_;
  Warn warn_;
  int first_cell_ = 0;
  bool has_row_ = false;
  int reach_ = 1;
};

}  // namespace

std::unique_ptr<TableReader> open_text_table(LineReader lines, TextLayout layout, const TableOptions& options) {
  return std::make_unique<TextTable>(std::move(lines), std::move(layout), options);
}

}  // namespace everypair::detail
