// Reads what a binding asks of the tables, and the lists that leave pairs out.
#include "everypair/cli/sum_tables.hpp"

#include "everypair/api/names.hpp"
#include "everypair/cli/formula_input.hpp"
#include "everypair/cli/frames.hpp"
#include "everypair/cli/text_reading.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {

bool box_is_from_file(const Arguments& arguments) {
  return arguments.list("--box") == std::vector<std::string>{"file"};
}

SumTables::SumTables(Run& run, Presentation& presentation) : run_(run), presentation_(presentation) {
  open_files();
  input_.table.groups = run.arguments().text("--skip-same");
  if (input_.queries) input_.queries->groups = input_.table.groups;
  input_.read = [this](const TableHeader& header, const std::vector<int>& columns) {
    return read_columns(header, columns);
  };
  input_.read_lists = [this](SumProblem& problem) { read_lists(problem); };
  input_.totals_only = presentation.totals_only;
  if (!box_is_from_file(run.arguments())) return;
  input_.cell = [this](std::span<const std::string> axes) {
    return cell_lengths(*input_file_, input_.table.name, axes);
  };
}

void SumTables::open_files() {
  const Arguments& arguments = run_.arguments();
  const std::string& path = arguments.required("TABLE");
  const std::optional<std::string> queries = arguments.text("--queries");
  const std::optional<bool> query_header = queries_have_header(arguments);
  const std::string id = arguments.text("--id").value_or("");
  if (path == "-" && queries == "-") refuse("TABLE and --queries cannot both be standard input");

  // With queries, theirs are the only labels in the result, so either table may be without the column of --id.
  TableOptions options{arguments.list("--columns"), queries ? "" : id};
  options.warn = [&run = run_](const std::string& message) { run.warn(message); };
  options.frame = frame_of(arguments);
  options.text = text_options(arguments);
  input_file_ = std::make_unique<TableFile>(path, options, run_.ranks());
  input_.table = header_of(path, *input_file_);
  if (!id.empty()) input_.table.id_column = input_file_->find(id);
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
    query_file_ = std::make_unique<TableFile>(*queries, options, run_.ranks());
  } catch (const Error&) {
    if (id.empty() || input_.table.id_column < 0 || *queries == "-") throw;
    options.id.clear();
    query_file_ = std::make_unique<TableFile>(*queries, options, run_.ranks());
  }
  check_has_frames(arguments, *query_file_, "--query-frame");
  if (!query_file_->trajectory()) check_has_frames(arguments, *input_file_);
  input_.queries = header_of(*queries, *query_file_);
}

Table SumTables::read_columns(const TableHeader& header, const std::vector<int>& columns) {
  using As = ColumnRequest::As;
  const bool of_queries = &header != &input_.table;
  const bool nan_is_read = run_.arguments().has("--allow-nonfinite") || (!of_queries && run_.arguments().has("--drop"));
  std::vector<ColumnRequest> requests;
  requests.reserve(columns.size() + 1);
  for (const int column : columns) requests.push_back({column, nan_is_read ? As::number_or_nan : As::number});
  if (header.groups) {
    requests.push_back({header.find(*header.groups), As::group});
    if (requests.back().column < 0) {
      refuse("--skip-same: {} has no column {} ({}){}", header.name, *header.groups, column_list(header.columns),
             suggestion(*header.groups, header.columns));
    }
  }
  Table table = of_queries ? query_file_->read(requests, input_file_.get()) : input_file_->read(requests);
  if (table.rows == 0) refuse("{}: the table is empty", header.name);
  if (header.groups) {
    const auto codes = table.columns.back().as<std::int64_t>();
    groups_.insert(groups_.end(), codes.begin(), codes.end());
  }
  (of_queries ? presentation_.query_ids : presentation_.ids) = std::move(table.ids);
  presentation_.has_queries = of_queries;
  return table;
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
  problem.options.skip_same = std::move(groups_);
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

}  // namespace everypair::detail
