// Parses --grid, and asks a table for the columns that a formula reads and a result shows.
#include "everypair/cli/row_input.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <unordered_set>

#include "everypair/cli/frames.hpp"
#include "everypair/cli/memory.hpp"
#include "everypair/cli/runtime.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

// Larger inputs are read a window at a time.
constexpr std::int64_t kHeldOnHost = std::int64_t{1} << 30;
constexpr std::int64_t kHeldOnDevice = std::int64_t{4} << 30;

struct GridNumber {
  double real = 1;
  std::optional<std::int64_t> integer = 1;
};

GridNumber parse_grid_number(const std::string& text) {
  GridNumber number{parse_number(text, "--grid"), std::nullopt};
  std::int64_t exact = 0;
  const char* const end = text.data() + text.size();
  if (const auto parsed = std::from_chars(text.data(), end, exact); parsed.ec == std::errc{} && parsed.ptr == end) {
    number.integer = exact;
  } else if (std::abs(number.real) < 0x1p63 && number.real == std::floor(number.real)) {
    number.integer = static_cast<std::int64_t>(number.real);
  }
  return number;
}

bool is_axis_name(const std::string& name) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, in_word);
}

Range parse_range(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  const auto colons = std::ranges::count(text, ':');
  if (equals == std::string::npos || !is_axis_name(name) || colons < 1 || colons > 2) {
    refuse("--grid takes NAME=START:STOP or NAME=START:STOP:STEP, not '{}'", text);
  }
  GridNumber numbers[3];
  std::size_t from = equals + 1;
  for (int k = 0; k <= colons; ++k) {
    const std::size_t to = text.find(':', from);
    numbers[k] = parse_grid_number(text.substr(from, to - from));
    from = to + 1;
  }
  const auto& [start, stop, step] = numbers;
  if (start.integer && stop.integer && step.integer) {
    return Range::integers(name, *start.integer, *stop.integer, *step.integer);
  }
  return Range::reals(name, start.real, stop.real, step.real);
}

}  // namespace

std::vector<Option> row_command_options(std::vector<Option> own) {
  own.insert(own.begin(),
             {"TABLE", "", "Text, XYZ, a LAMMPS dump, .npy, .npz or HDF5; - for standard input. Left out with --grid.",
              Option::Kind::input});
  own.insert(own.end(), {{"--grid", "x=START:STOP[:STEP]",
                          "In place of a table, every combination of these ranges, never stored. STOP is left out. "
                          "Repeatable; the last varies fastest.",
                          Option::Kind::repeatable},
                         {"--columns", "a,b,c", "Name the table's columns, in order."},
                         {"--id", "COLUMN", "Label the rows by this column, by name or as '#1'."},
                         header_option(),
                         decimal_option(),
                         frame_option()});
  for (const Option& option : formula_options()) own.push_back(option);
  return own;
}

RowInput::RowInput(Run& run, Type real) : run_(run) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--grid", {"TABLE", "--columns", "--id", "--header", "--decimal", "--frame"});
  if (arguments.has("TABLE")) {
    const TableOptions options{.columns = arguments.list("--columns"),
                               .id = arguments.text("--id").value_or(""),
                               .warn = [&run](const std::string& warning) { run.warn_from_any_rank(warning); },
                               .frame = frame_of(arguments),
                               .text = text_options(arguments)};
    table_ = std::make_unique<TableFile>(arguments.required("TABLE"), options, run.ranks());
    check_has_frames(arguments, *table_);
    header_ = header_of(arguments.required("TABLE"), *table_);
    return;
  }
  if (!arguments.has("--grid")) refuse("{} needs a TABLE or --grid", run.line().command->name);
  for (const std::string& text : arguments.all("--grid")) ranges_.push_back(parse_range(text));
  header_ = grid_header(ranges_);
  grid_ = std::make_unique<Grid>(ranges_, real);
}

std::vector<int> RowInput::columns_besides(const std::vector<std::string>& fields) const {
  const int labels = table_ && !run_.arguments().has("--indices") ? table_->id_column() : -1;
  std::unordered_set<std::string_view> taken(fields.begin(), fields.end());
  taken.insert("i");
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(header_.columns); ++column) {
    const std::string& name = header_.columns[column];
    if (column == labels || name.empty()) continue;
    if (taken.insert(name).second) {
      columns.push_back(column);
    } else if (is_grid()) {
      run_.warn(fmt::format("the grid's {0} is not shown, since the result has a column {0} of its own", name));
    }
  }
  return columns;
}

RowWork RowInput::open(const Call& call, const BoundRows& bound, const std::vector<int>& shown,
                       Presentation& presentation) {
  RowWork work;
  if (table_) {
    work = open_table(bound, call.real, shown, presentation);
    hold_table(work);
  } else {
    work = work_on_grid(call, bound, ranges_, *grid_);
    for (const int column : shown) work.shown.push_back({header_.columns[column], column});
  }
  keep_in_range(call, bound, work);
  return work;
}

RowWork RowInput::open_table(const BoundRows& bound, Type real, const std::vector<int>& shown,
                             Presentation& presentation) {
  const std::vector<int>& inputs = bound.inputs;
  std::vector<ColumnRequest> requests;
  requests.reserve(inputs.size() + shown.size());
  for (const int column : inputs) requests.push_back({column, ColumnRequest::As::number_or_nan, real});
  std::vector<ShownColumn> places;
  for (const int column : shown) {
    const auto input = std::ranges::find(inputs, column);
    const bool is_read = input != inputs.end();
    places.push_back(
        {header_.columns[column], static_cast<int>(is_read ? input - inputs.begin() : std::ssize(requests))});
    if (!is_read) requests.push_back({column, ColumnRequest::As::anything});
  }
  rows_ = table_->stream(requests, presentation.ids);
  for (const int column : shown) {
    if (!table_->words(column).empty()) presentation.words[header_.columns[column]] = table_->words(column);
  }
  RowWork work = work_on_table(bound, *rows_);
  work.shown = std::move(places);
  return work;
}

void RowInput::hold_table(RowWork& work) {
  // A rank or a part reads its own share alone.
  if (run_.ranks().size() > 1 || run_.arguments().has("--part")) return;
  if (!run_.runtime().gpu().name.empty()) {
    work.hold = kHeldOnDevice;
    return;
  }
  const std::int64_t bytes = rows_->rows() * static_cast<std::int64_t>(work.kernel.inputs * size_of(work.real()));
  if (bytes > kHeldOnHost) return;
  check_memory(Needs{.host = bytes}, run_.placement(), run_.runtime().gpu());
  for (const Array& column : rows_->hold(work.kernel.inputs)) work.columns.push_back(column.bytes().data());
}

}  // namespace everypair::detail
