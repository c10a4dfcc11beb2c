// `info`: what this build is made of, or what a file holds.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "everypair/cli/run.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/instruction_set.hpp"
#include "everypair/front/build_info.hpp"
#include "everypair/front/frames.hpp"
#include "everypair/front/search_input.hpp"
#include "everypair/io/bit_file.hpp"
#include "everypair/io/description.hpp"
#include "everypair/io/read/signatures.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {
namespace {

Description describe_build() {
  const BuildInfo build = build_info();
  Description description{
      {"version", kVersion},        {"backend", build.backend}, {"vector instructions", build.vector_instructions},
      {"compiler", build.compiler}, {"Kokkos", build.kokkos},   {"MPI", build.mpi},
      {"SLEEF", build.sleef}};
  if (const InstructionSet* const chosen = chosen_instruction_set()) {
    description.emplace(description.begin() + 2, "instruction set", chosen->name);
  }
  for (auto& library : describe_file_libraries()) description.push_back(std::move(library));
  return description;
}

Description describe_bits(const Run& run, const std::string& path, const BitOptions& options) {
  Ranks alone;
  const BitInputs read = read_bits(path, options, alone);
  for (const std::string& warning : read.warnings) run.warn(warning);
  const BitSet& set = read.input;
  const bool sequences = read.format == BitFormat::fasta;
  Description description{
      {"kind", sequences ? "aligned sequences" : "bit vectors"},
      {"format", read.is_phylip ? "phylip" : kBitFormatNames[static_cast<std::size_t>(read.format)]},
      {"rows", std::to_string(set.bits.rows)},
      {sequences ? "sites" : "bits", std::to_string(sequences ? set.sites : set.bits.width)}};
  if (sequences) description.emplace_back("sites that vary", std::to_string(set.bits.width > 1 ? set.known.width : 0));
  description.emplace_back("ids", set.ids.empty() ? "none" : fmt::format("{}, ...", set.ids[0]));
  return description;
}

Description describe_points(const Run& run, const std::string& path, const BitOptions& options) {
  const Arguments& arguments = run.arguments();
  Ranks alone;
  const Call call{
      .ranks = alone, .note = ignore_warning, .warn = [&](const std::string& warning) { run.warn(warning); }};
  const PointReading reading{.is_certain = true,
                             .position = arguments.list("--position"),
                             .columns = arguments.list("--columns"),
                             .frame = arguments.integer("--frame", -1)};
  Presentation shown;
  const Search search = read_search(call, {path, options, reading}, shown);
  const PointSet& set = search.comparison.input.points();
  const Type type = set.values.type();
  std::vector<std::string> axes = search.axes;
  if (axes.size() > 4) axes = {axes[0], axes[1], "...", axes.back()};
  Description description{{"kind", "points"},
                          {"rows", std::to_string(set.rows)},
                          {"dimensions", std::to_string(set.dimensions)},
                          {"precision", type == Type::f64   ? "double"
                                        : type == Type::f32 ? "single"
                                                            : "half"}};
  if (!axes.empty()) description.emplace_back("position", fmt::format("{}", fmt::join(axes, ", ")));
  description.emplace_back("ids", shown.ids.empty() ? "none" : fmt::format("{}, ...", shown.ids[0]));
  return description;
}

struct ColumnSummary {
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  std::int64_t missing = 0;

  void add(std::span<const double> values) {
    for (const double value : values) {
      missing += std::isnan(value) ? 1 : 0;
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }

  std::string text() const {
    if (least > most) return "no numbers";
    return fmt::format("{} to {}{}", least, most, missing > 0 ? fmt::format(", {} missing or NaN", missing) : "");
  }
};

void describe_trajectory(const TrajectoryInfo& trajectory, std::int64_t frame, Description& description) {
  description.emplace_back("format", trajectory.format);
  description.emplace_back("frames", std::to_string(trajectory.frames));
  if (trajectory.frames > 1)
    description.emplace_back("frame", std::to_string(frame < 0 ? trajectory.frames - 1 : frame));
  for (int axis = 0; trajectory.cell && axis < 3; ++axis) {
    description.emplace_back(fmt::format("cell {}", "abc"[axis]),
                             fmt::format("{}{}", fmt::join(trajectory.cell->vectors[axis], " "),
                                         trajectory.cell->is_periodic[axis] ? "" : ", not periodic"));
  }
}

Description describe_table(const Run& run, const std::string& path, TableOptions options) {
  const Arguments& arguments = run.arguments();
  Ranks alone;
  options.warn = [&](const std::string& warning) { run.warn(warning); };
  const std::optional<std::int64_t> frame = arguments.integer("--frame", -1);
  options.frame = frame.value_or(0);
  options.counts_frames = true;
  TableFile file(path, options, alone);
  check_has_frames(frame, file);
  std::vector<ColumnRequest> requests(file.names().size(), {.as = ColumnRequest::As::anything});
  for (std::size_t k = 0; k < requests.size(); ++k) requests[k].column = static_cast<int>(k);
  Labels ids;
  const std::unique_ptr<RowSource> source = file.stream(requests, ids);
  const std::vector<Type> types = source->types();
  std::vector<ColumnSummary> summaries(requests.size());
  const std::int64_t piece = (1 << 22) / (std::ssize(requests) + 1) + 1;
  for (std::int64_t first = 0; first < source->rows(); first += piece) {
    const std::vector<Array> columns = source->read(first, std::min(piece, source->rows() - first));
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (types[k] == Type::f64) summaries[k].add(columns[k].as<double>());
    }
  }
  Description description{{"kind", "table"}};
  if (const auto& trajectory = file.trajectory()) describe_trajectory(*trajectory, *options.frame, description);
  description.emplace_back("rows", std::to_string(source->rows()));
  for (std::size_t k = 0; k < summaries.size(); ++k) {
    description.emplace_back("column " + file.names()[k], types[k] == Type::f64 ? summaries[k].text() : "text");
  }
  return description;
}

Description describe_file(const Run& run, const std::string& path) {
  const Arguments& arguments = run.arguments();
  BitOptions bits{.width = arguments.integer("--bits", 1),
                  .column = arguments.text("--column").value_or(""),
                  .id = arguments.text("--id").value_or(""),
                  .text = text_options(arguments)};
  if (const auto format = arguments.choice("--format", kBitFormatNames)) bits.format = BitFormat(*format);
  if (arguments.has("--points") || arguments.has("--position")) return describe_points(run, path, bits);
  if (bits.format || bits.width || !bits.column.empty()) return describe_bits(run, path, bits);

  const TableOptions table{.columns = arguments.list("--columns"), .id = bits.id, .text = bits.text};
  std::error_code unknown;
  const bool reads_once = path == "-" || std::filesystem::is_fifo(path, unknown);
  const bool wants_table =
      arguments.has("--table") || arguments.has("--frame") || arguments.has("--decimal") || !table.columns.empty();
  if (wants_table || reads_once) return describe_table(run, path, table);
  if (auto own = describe_own_file(path)) return std::move(*own);

  // Nearly any text passes for a table, so bits come first.
  std::string not_bits;
  try {
    return describe_bits(run, path, bits);
  } catch (const Error& error) {
    not_bits = error.what();
  }
  Description description;
  try {
    description = describe_table(run, path, table);
  } catch (const Error& error) {
    if (error.what() == not_bits || error.cause() != Error::Cause::bad_input) throw;
    refuse("as a table, {}; as bit vectors, {}", error.what(), not_bits);
  }
  if (const std::string foreign = explain_foreign_format(path); !foreign.empty()) {
    const auto is_numeric = [](const auto& line) { return line.first.starts_with("column ") && line.second != "text"; };
    if (std::ranges::none_of(description, is_numeric))
      refuse("{} holds neither bit vectors nor a column of numbers", path);
    run.note("described as a plain table, though " + foreign);
  }
  const bool one_column = description.size() == 3;
  if (one_column) run.note("not read as bit vectors: " + not_bits);
  return description;
}

void run_info(Run& run) {
  for (const char* name : {"--format", "--bits", "--column", "--table", "--columns", "--id", "--header", "--decimal",
                           "--frame", "--points", "--position"}) {
    run.arguments().need(name, {"FILE"});
  }
  for (const char* name : {"--table", "--columns", "--decimal", "--frame", "--points", "--position"})
    run.arguments().exclude(name, {"--format", "--bits", "--column"});
  run.ranks().agree([&] {
    if (!run.ranks().is_root()) return;
    const std::optional<std::string> path = run.arguments().text("FILE");
    const Description description = path ? describe_file(run, *path) : describe_build();
    std::size_t width = 0;
    for (const auto& [name, value] : description) width = std::max(width, name.size());
    for (const auto& [name, value] : description) fmt::print("{:{}}  {}\n", name, width, value);
  });
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe this build, or an input, result, part or checkpoint.",
          .example = "everypair info inputs/atoms.csv",
          .options = {{"FILE", "", "Without it: the version, backend, vector instructions and libraries.",
                       Option::Kind::input},
                      {"--format", "FORMAT", "Read it as bit vectors: bits, hex, uint64, fps, fasta or packed."},
                      {"--bits", "N", "The true width of packed vectors."},
                      {"--column", "NAME", "Take the vectors from this column of a CSV or TSV."},
                      {"--table", "", "Read it as a table, even if it could be bit vectors."},
                      {"--columns", "A,B,...", "Read it as a table with these columns."},
                      {"--points", "", "Read it as the points of a search."},
                      {"--position", "A,B,...", "The same, with these columns as the position."},
                      {"--id", "COLUMN", "The column that labels the rows."},
                      header_option(),
                      decimal_option(),
                      frame_option()},
          .run = run_info};
}

}  // namespace everypair::detail
