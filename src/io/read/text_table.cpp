// Reads the columns of a table in text, in one pass.
#include <cmath>

#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/table_reader.hpp"
#include "everypair/io/read/text_rows.hpp"

namespace everypair::detail {
namespace {

class TextTable : public TableReader {
 public:
  TextTable(ByteStream stream, const TableOptions& options)
      : lines_(std::move(stream)), rows_(lines_, find_layout(lines_.sample(), lines_, options.warn), options.warn) {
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
    has_row_ = rows_.next();
    if (!has_row_) refuse("{}: the table is empty: no row follows the header in line {}", file, layout.width_line);
  }

  Table read(TableRead& read) override {
    std::vector<Column> columns;
    columns.reserve(read.requests.size());
    for (const ColumnRequest& request : read.requests) {
      columns.push_back({request, GrowingArray(read.spill_bytes), MixedColumn(request.type, read.spill_bytes)});
    }
    Table table;
    RowNames row_names;
    for (; has_row_; has_row_ = rows_.next(), ++table.rows) {
      for (Column& column : columns) {
        if (!add_plain_number(column)) add_cell(column, read.groups);
      }
      if (id_column >= 0) {
        table.ids.push_back(rows_[id_column + first_cell_]);
      } else if (first_cell_ > 0) {
        row_names.push_back(rows_[0]);
      }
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
    GrowingArray values;
    MixedColumn mixed;
  };

  // The usual case, apart so that it is inlined. A short decimal is finite in either precision.
  bool add_plain_number(Column& column) {
    const ColumnRequest& request = column.request;
    double number = 0;
    if (request.as == As::group || request.as == As::anything ||
        !rows_.short_number(request.column + first_cell_, number))
      return false;
    if (request.type == Type::f64) {
      column.values.push_back(number);
    } else {
      column.values.push_back(static_cast<float>(number));
    }
    return true;
  }

  void add_cell(Column& column, GroupCodes& groups) {
    const ColumnRequest& request = column.request;
    const int cell = request.column + first_cell_;
    if (request.as == As::anything) {
      double plain = 0;
      if (rows_.short_number(cell, plain) || parse_exactly(rows_[cell], plain)) {
        return column.mixed.push_back(rows_[cell], plain);
      }
      // A column that is only passed on must not put the decimal mark in doubt.
      const bool is_doubtful =
          rows_[cell].find(',') != std::string_view::npos && rows_.layout().decimal_comma_line == 0;
      return column.mixed.push_back(rows_[cell], is_doubtful ? std::nullopt : parse_number(rows_[cell]));
    }
    if (request.as == As::group) {
      const std::optional<std::int64_t> code = groups.code(rows_[cell]);
      if (!code) refuse_cell(request, "which names no group");
      return column.values.push_back(*code);
    }
    double number = 0;
    const bool is_number = rows_.number(cell, number);
    if (!is_number || std::isnan(number)) {
      if (!is_number && !is_missing(rows_[cell])) refuse_cell(request, why_no_number(rows_[cell]));
      if (request.as == As::number) refuse_cell(request, "which is not a number (NaN)");
      number = std::nan("");
    }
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
  int first_cell_ = 0;
  bool has_row_ = false;
};

}  // namespace

std::unique_ptr<TableReader> open_text_table(ByteStream stream, const TableOptions& options) {
  return std::make_unique<TextTable>(std::move(stream), options);
}

}  // namespace everypair::detail
