// Reads what a binding asks of the tables, and the lists that leave pairs out.
#include "everypair/cli/sum_tables.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "everypair/cli/binding.hpp"
#include "everypair/cli/frames.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {

struct SumTables::Columns {
  Table table;
  std::map<int, std::size_t> places;  // in the table, of each column of the file that is read; the groups come last

  std::vector<Array> inputs(const std::vector<InputSource>& sources) const {
    std::vector<Array> arrays;
    arrays.reserve(sources.size());
    for (const InputSource& source : sources) {
      arrays.push_back(source.column < 0 ? Array::scalar(source.value) : table.columns[places.at(source.column)]);
    }
    return arrays;
  }

  void append_groups(std::vector<std::int64_t>& groups) const {
    if (table.columns.size() == places.size()) return;
    const auto codes = table.columns.back().as<std::int64_t>();
    groups.insert(groups.end(), codes.begin(), codes.end());
  }

  // A row that takes part in no pair may lack values.
  void refuse_nan_outside(const std::vector<std::int64_t>& dropped, const PairTable& from) const {
    std::vector<bool> exempt(table.rows);
    for (const std::int64_t row : dropped) exempt[row] = true;
    for (const auto& [column, place] : places) {
      const auto values = table.columns[place].as<double>();
      for (std::int64_t row = 0; row < table.rows; ++row) {
        if (!std::isnan(values[row]) || exempt[row]) continue;
        refuse("{}: row {} (from 0) has NaN or nothing in column {}; add it to --drop, or pass --allow-nonfinite",
               from.path, row, from.file->names()[column]);
      }
    }
  }
};

SumTables::SumTables(Run& run) : run_(run) {
  const Arguments& arguments = run.arguments();
  const std::string& path = arguments.required("TABLE");
  const std::optional<std::string> queries = arguments.text("--queries");
  const std::optional<bool> query_header = queries_have_header(arguments);
  const std::string id = arguments.text("--id").value_or("");
  if (path == "-" && queries == "-") refuse("TABLE and --queries cannot both be standard input");

  // With queries, theirs are the only labels in the result, so either table may be without the column of --id.
  TableOptions options{arguments.list("--columns"), queries ? "" : id};
  options.warn = [&run](const std::string& message) { run.warn(message); };
  options.frame = frame_of(arguments);
  options.text = text_options(arguments);
  input_file_ = std::make_unique<TableFile>(path, options, run.ranks());
  input_ = {path, input_file_.get(), id.empty() ? input_file_->id_column() : input_file_->find(id)};
  if (!queries) {
    check_has_frames(arguments, *input_file_);
    return;
  }

  if (arguments.has("--query-columns")) options.columns = arguments.list("--query-columns");
  if (arguments.has("--query-frame")) options.frame = frame_of(arguments, "--query-frame");
  options.id = id;
  options.text.is_of_queries = true;
  options.text.has_header = query_header;
  try {
    query_file_ = std::make_unique<TableFile>(*queries, options, run.ranks());
  } catch (const Error&) {
    if (id.empty() || input_.id_column < 0 || *queries == "-") throw;
    options.id.clear();
    query_file_ = std::make_unique<TableFile>(*queries, options, run.ranks());
  }
  check_has_frames(arguments, *query_file_, "--query-frame");
  if (!query_file_->trajectory()) check_has_frames(arguments, *input_file_);
  queries_ = {*queries, query_file_.get(), query_file_->id_column()};
}

SumTables::Columns SumTables::read_columns(const PairTable& table, const std::vector<InputSource>& sources,
                                           bool nan_is_read) {
  using As = ColumnRequest::As;
  Columns columns;
  std::vector<ColumnRequest> requests;
  for (const InputSource& source : sources) {
    if (source.column < 0 || !columns.places.emplace(source.column, requests.size()).second) continue;
    requests.push_back({source.column, nan_is_read ? As::number_or_nan : As::number});
  }
  if (const auto name = run_.arguments().text("--skip-same")) {
    const std::vector<std::string>& names = table.file->names();
    requests.push_back({table.file->find(*name), As::group});
    if (requests.back().column < 0) {
      refuse("--skip-same: {} has no column {} ({}){}", table.path, *name, column_list(names),
             suggestion(*name, names));
    }
  }
  columns.table = table.file->read(requests, table.file == input_.file ? nullptr : input_.file);
  if (columns.table.rows == 0) refuse("{}: the table is empty", table.path);
  return columns;
}

void SumTables::read_lists(SumProblem& problem) {
  const Arguments& arguments = run_.arguments();
  const auto list = [&](const std::string& option, const std::vector<std::int64_t>& limits) {
    if (!arguments.has(option)) return Array();
    return read_index_list(
        arguments.required(option), limits, arguments.has("--one-based"), run_.ranks(),
        [&](const std::string& message) { run_.warn(message); },
        option == "--only" ? "a value for each pair takes --pair-values, which this version lacks" : "");
  };
  const auto numbers = [&](const std::string& option, const std::vector<std::int64_t>& limits) {
    const Array read = list(option, limits);
    const auto values = read.as<std::int64_t>();
    return std::vector<std::int64_t>(values.begin(), values.end());
  };
  const std::int64_t rows = problem.rows;
  const auto pairs = [&](const std::string& option) {
    const Array read = list(option, {problem.queries.value_or(rows), rows});
    const auto flat = read.as<std::int64_t>();
    std::vector<RowPair> listed(flat.size() / 2);
    for (std::size_t n = 0; n < listed.size(); ++n) listed[n] = {flat[2 * n], flat[2 * n + 1]};
    return listed;
  };
  problem.options.skip = pairs("--skip");
  problem.options.skip_lower_index = numbers("--skip-lower-index", {rows * (rows - 1) / 2});
  problem.options.drop = numbers("--drop", {rows});
  if (!arguments.has("--only")) return;
  problem.options.only = pairs("--only");
  for (const RowPair pair : *problem.options.only) {
    if (problem.queries || pair.i != pair.j) continue;
    refuse("{}: row {} is paired with itself; take that line out, and pass --self for such terms",
           arguments.required("--only"), pair.i + (arguments.has("--one-based") ? 1 : 0));
  }
}

LeafValues SumTables::read(const PairBinding& binding, SumProblem& problem, Presentation& presentation) {
  const bool any_nan = problem.options.allow_nonfinite;
  const bool drops = run_.arguments().has("--drop");
  Columns input = read_columns(input_, binding.sources_j, any_nan || drops);
  problem.rows = input.table.rows;
  input.append_groups(problem.options.skip_same);
  presentation.ids = std::move(input.table.ids);
  LeafValues values{.inputs_j = input.inputs(binding.sources_j)};
  if (queries_) {
    Columns queries = read_columns(*queries_, binding.sources_i, any_nan);
    problem.queries = queries.table.rows;
    queries.append_groups(problem.options.skip_same);
    presentation.query_ids = std::move(queries.table.ids);
    presentation.has_queries = true;
    values.inputs_i = queries.inputs(binding.sources_i);
  } else {
    values.inputs_i = values.inputs_j;
  }
  read_lists(problem);
  if (drops && !any_nan) input.refuse_nan_outside(problem.options.drop, input_);
  return values;
}

}  // namespace everypair::detail
