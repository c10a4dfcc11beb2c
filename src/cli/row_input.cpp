// Parses --grid, and holds a table whole where it fits.
#include "everypair/cli/row_input.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/front/runtime.hpp"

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

void hold_table(Run& run, RowTable& table, RowWork& work) {
  // A rank or a part reads its own share alone.
  if (run.ranks().size() > 1 || run.arguments().has("--part")) return;
  if (!run.runtime().gpu().name.empty()) {
    work.hold = kHeldOnDevice;
    return;
  }
  const std::int64_t bytes = work.rows * static_cast<std::int64_t>(work.kernel.inputs * size_of(work.real()));
  if (bytes > kHeldOnHost) return;
  check_memory(Needs{.host = bytes}, run.placement(), run.runtime().gpu());
  table.hold(work);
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

RowTable row_table_of(Run& run, const Call& call) {
  const Arguments& arguments = run.arguments();
  arguments.exclude("--grid", {"TABLE", "--columns", "--id", "--header", "--decimal", "--frame"});
  if (arguments.has("TABLE")) {
    TableOptions options = table_options(arguments);
    options.warn = [&run](const std::string& warning) { run.warn_from_any_rank(warning); };
    return {call, arguments.required("TABLE"), options};
  }
  if (!arguments.has("--grid")) refuse("{} needs a TABLE or --grid", run.line().command->name);
  std::vector<Range> ranges;
  for (const std::string& text : arguments.all("--grid")) ranges.push_back(parse_range(text));
  return {call, std::move(ranges)};
}

RowWork open_rows(Run& run, const Call& call, RowTable& table, const BoundRows& bound, const std::vector<int>& shown,
                  Presentation& presentation) {
  RowWork work = table.open(bound, shown, presentation);
  if (!table.is_grid()) hold_table(run, table, work);
  keep_in_range(call, bound, work);
  return work;
}

}  // namespace everypair::detail
