// What tables of all formats share: the names of their columns, and the choice of a reader.
#include "everypair/io/read/table_reader.hpp"

#include <algorithm>
#include <set>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/phylip_file.hpp"
#include "everypair/io/read/point_rows.hpp"
#include "everypair/io/read/trajectory.hpp"

namespace everypair::detail {

std::vector<Array> TableReader::stream(const std::vector<ColumnRequest>& /*requests*/, std::int64_t /*first*/,
                                       std::int64_t /*count*/) {
  throw std::logic_error("only arrays are read in place");
}

Table TableReader::read_with_points(TableRead& read, const std::vector<int>& position) {
  const std::size_t others = read.requests.size();
  for (const int column : position) read.requests.push_back({column});
  Table table = this->read(read);
  const Array points = allocate_points(Type::f64, table.rows, std::ssize(position), file);
  interleave(std::span(table.columns).subspan(others), points);
  read.requests.resize(others);
  table.columns.resize(others);
  table.columns.push_back(points);
  return table;
}

void TableReader::name_columns(std::vector<std::string> header, int count, const TableOptions& options) {
  if (count == 0) refuse("{}: the table is empty", file);
  has_names = !options.columns.empty() || !std::ranges::all_of(header, &std::string::empty);
  header.resize(count);
  for (int column = 0; column < count; ++column) {
    if (!header[column].empty()) continue;
    header[column] = count <= 3 ? std::string(1, "xyz"[column]) : fmt::format("x{}", column + 1);
  }
  names = options.columns.empty() ? header : options.columns;
  if (std::ssize(names) != count) {
    refuse("{}: --columns gives {}, but the table has {}", file, counted(std::ssize(names), "name"),
           counted(count, "column"));
  }
  std::set<std::string> seen;
  for (const std::string& name : options.columns) {
    if (!seen.insert(name).second) refuse("--columns gives the name {} twice", shown(name));
  }
  if (!options.id.empty()) id_column = (options.id_is_optional ? find_column : require_column)(names, options.id, file);
}

std::unique_ptr<TableReader> open_table(const Input& given, const TableOptions& options) {
  OpenedInput input = open_input(given, options.wants_field, options.warn);
  if (!input.text) return open_array_table(std::move(input.array), options);
  if (const TrajectoryFormat* format = find_trajectory_format(*input.text)) {
    return open_frame(std::move(*input.text), *format, options);
  }
  LineReader lines(std::move(*input.text));
  const std::vector<Line> sample = lines.sample();
  if (options.columns.empty() && is_phylip(sample)) refuse("{}: this is PHYLIP, and no table of numbers", lines.name());
  TextLayout layout = find_layout(sample, lines, options.text, options.warn);
  return open_text_table(std::move(lines), std::move(layout), options);
}

}  // namespace everypair::detail
