// Reads what a binding asks of the tables, and the lists that leave pairs out.
#include "everypair/front/sum_tables.hpp"

#include <cmath>

#include "everypair/api/names.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/frames.hpp"
#include "everypair/front/tables.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

class SumTables {
 public:
  // Reads the headers.
  SumTables(const Call& call, const SumRequest& request, const SumReading& reading, Presentation& presentation)
      : call_(call), request_(request), reading_(reading), presentation_(presentation) {
    open_files();
    input_.table.groups = reading.skip_same;
    if (input_.queries) input_.queries->groups = reading.skip_same;
    input_.read = [this](const TableHeader& header, const std::vector<int>& columns) {
      return read_columns(header, columns);
    };
    input_.read_lists = [this](SumProblem& problem) { read_lists(problem); };
    input_.totals_only = presentation.totals_only = reading.total;
    input_.keeps_to_grid = reading.keeps_to_grid;
    input_.backward = reading.backward;
    input_.device = reading.device;
    if (reading.times) read_weights(*reading.times);
    if (!reading.box_is_from_file) return;
    if (query_file_) doubt_query_cell(*input_file_, *query_file_, call.warn);
    input_.cell = [this](std::span<const std::string> axes) {
      return box_of_file(*input_file_, input_.table.name, axes);
    };
  }

  const SumInput& input() const { return input_; }

 private:
  void open_files() {
    const std::optional<Input>& queries = reading_.queries;
    const std::string& id = reading_.options.id;
    if (reading_.table.name == "-" && queries && queries->name == "-") {
      refuse("TABLE and --queries cannot both be standard input");
    }

    // With queries, theirs are the only labels in the result, so either table may be without the column of --id.
    TableOptions options = reading_.options;
    if (queries) options.id.clear();
    options.warn = call_.warn;
    input_file_ = std::make_unique<TableFile>(reading_.table, options, call_.ranks);
    input_.table = header_of(reading_.table.name, *input_file_);
    if (!id.empty()) input_.table.id_column = input_file_->find(id);
    if (!queries) return check_has_frames(options.frame, *input_file_);

    if (!reading_.query_columns.empty()) options.columns = reading_.query_columns;
    if (reading_.query_frame) options.frame = reading_.query_frame;
    options.id = id;
    options.text.is_of_queries = true;
    options.text.has_header = reading_.query_header;
    try {
      query_file_ = std::make_unique<TableFile>(*queries, options, call_.ranks);
    } catch (const Error&) {
      if (id.empty() || input_.table.id_column < 0 || queries->name == "-") throw;
      options.id.clear();
      query_file_ = std::make_unique<TableFile>(*queries, options, call_.ranks);
    }
    check_has_frames(reading_.query_frame, *query_file_, "--query-frame");
    if (!query_file_->trajectory()) check_has_frames(reading_.options.frame, *input_file_);
    input_.queries = header_of(queries->name, *query_file_);
  }

  Table take_from_device(const Input& source, const std::vector<ColumnRequest>& requests) const {
    std::vector<Array> columns;
    columns.reserve(requests.size());
    for (const ColumnRequest& request : requests) columns.push_back(source.columns[request.column]);
    return {source.rows, reading_.device->adopt(std::move(columns))};
  }

  void read_weights(const Input& times) {
    TableFile file(times, {.warn = call_.warn, .text = reading_.options.text}, call_.ranks);
    // An earlier sum's result starts with the rows' numbers or ids.
    const int first = file.names().size() > 1 && file.names().front() == "i" ? 1 : 0;
    std::vector<ColumnRequest> requests(file.names().size() - first);
    if (requests.size() > kMostWeights)
      refuse("{} has {} columns, and --times takes {} at most", times.name, requests.size(), kMostWeights);
    for (int column = 0; column < std::ssize(requests); ++column) {
      requests[column] = {first + column,
                          times.is_file() ? ColumnRequest::As::number : ColumnRequest::As::number_or_nan};
    }
    presentation_.stacked_fields = static_cast<int>(requests.size());
    if (first == 1) requests.push_back({0, ColumnRequest::As::anything});
    Table table = times.columns.empty() ? file.read(requests) : take_from_device(times, requests);
    if (table.rows == 0 || requests.empty()) refuse("{}: the table is empty", times.name);
    if (first == 1) {
      weight_labels_ = table.columns.back();
      weight_words_ = file.words(0);
      table.columns.pop_back();
    }
    input_.times = {times.name, std::move(table.columns)};
  }

  // False where the column `i` of the weights shows that they are in another order than the table.
  bool are_weights_in_order(const Labels& ids) const {
    const bool has_ids = ids.size() == weight_labels_.size();
    const auto in_every_row = [&](const auto& holds) {
      std::int64_t row = 0;
      while (row < ids.size() && holds(row)) ++row;
      return row == ids.size();
    };
    if (!weight_words_.empty()) {
      const auto words = weight_labels_.as<const std::int64_t>();
      return !has_ids || in_every_row([&](auto row) { return weight_words_[words[row]] == ids[row]; });
    }
    const auto numbers = weight_labels_.as<const double>();
    if (!has_ids) return std::ranges::is_sorted(numbers);
    return in_every_row([&](auto row) { return numbers[row] == static_cast<double>(row); }) ||
           in_every_row([&](auto row) { return parse_number(ids[row]) == numbers[row]; });
  }

  Table read_columns(const TableHeader& header, const std::vector<int>& columns) {
    using As = ColumnRequest::As;
    const bool of_queries = &header != &input_.table;
    // The binding names the row and the cure; a file's reader also knows the line.
    const Input& source = of_queries ? reading_.queries.value() : reading_.table;
    const bool nan_is_read = request_.options.allow_nonfinite || (!of_queries && reading_.drop) || !source.is_file();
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
    const auto read = [&] {
      return of_queries ? query_file_->read(requests, input_file_.get()) : input_file_->read(requests);
    };
    Table table = source.columns.empty() ? read() : take_from_device(source, requests);
    if (table.rows == 0) refuse("{}: the table is empty", header.name);
    if (header.groups) {
      const auto codes = table.columns.back().as<std::int64_t>();
      groups_.insert(groups_.end(), codes.begin(), codes.end());
    }
    if (!of_queries && weight_labels_.size() > 0 && call_.ranks.is_root() && !are_weights_in_order(table.ids)) {
      call_.warn(
          fmt::format("{}: its rows meet the table's in their order, which its column i contradicts; sort it, or "
                      "leave that column out",
                      input_.times.name));
    }
    (of_queries ? presentation_.query_ids : presentation_.ids) = std::move(table.ids);
    presentation_.has_queries = of_queries;
    return table;
  }

  Array read_list(const std::optional<Input>& list, const std::vector<std::int64_t>& limits,
                  std::string_view advice = {}) const {
    return list ? read_index_list(*list, limits, reading_.one_based, call_.ranks, call_.warn, advice) : Array();
  }

  void read_lists(SumProblem& problem) {
    const std::int64_t rows = problem.rows;
    const auto numbers = [&](const std::optional<Input>& list, std::int64_t limit) {
      const Array read = read_list(list, {limit});
      const auto values = read.as<std::int64_t>();
      return std::vector<std::int64_t>(values.begin(), values.end());
    };
    const auto pairs = [&](const std::optional<Input>& list, std::string_view advice) {
      const Array read = read_list(list, {problem.queries.value_or(rows), rows}, advice);
      const auto flat = read.as<std::int64_t>();
      std::vector<RowPair> listed(flat.size() / 2);
      for (std::size_t n = 0; n < listed.size(); ++n) listed[n] = {flat[2 * n], flat[2 * n + 1]};
      return listed;
    };
    problem.options.skip_same = std::move(groups_);
    problem.options.skip = pairs(reading_.skip, "");
    problem.options.skip_lower_index = numbers(reading_.skip_lower_index, rows * (rows - 1) / 2);
    problem.options.drop = numbers(reading_.drop, rows);
    if (!reading_.only) return;
    problem.options.only =
        pairs(reading_.only, reading_.pair_values ? "" : "a value for each pair takes --pair-values");
    for (const RowPair pair : *problem.options.only) {
      if (problem.queries || pair.i != pair.j) continue;
      refuse("{}: row {} is paired with itself; take that line out, and pass --self for such terms",
             reading_.only->name, pair.i + (reading_.one_based ? 1 : 0));
    }
  }

  const Call& call_;
  const SumRequest& request_;
  const SumReading& reading_;
  Presentation& presentation_;
  std::unique_ptr<TableFile> input_file_;
  std::unique_ptr<TableFile> query_file_;
  std::vector<std::int64_t> groups_;  // of the rows that have been read
  Array weight_labels_;               // of their column `i`: numbers, or places among the words
  Labels weight_words_;
  SumInput input_;
};

PairValues read_pair_values(const Call& call, const Input& input, const SumReading& reading) {
  TableOptions options{.warn = call.warn, .text = reading.options.text};
  options.text.has_header = true;
  TableFile file(input, options, call.ranks);
  const std::vector<std::string> names = file.names();
  std::vector<ColumnRequest> requests{{file.find("i")}, {file.find("j")}};
  if (!file.has_names() || requests[0].column < 0 || requests[1].column < 0 || names.size() < 3) {
    refuse("{}: --pair-values needs the columns i and j, and one named for each parameter, as in `i j scale`",
           input.name);
  }
  for (int column = 0; column < std::ssize(names); ++column) {
    if (column != requests[0].column && column != requests[1].column && !names[column].empty())
      requests.push_back({column});
  }
  const Table table = file.read(requests);

  PairValues read;
  const int base = reading.one_based ? 1 : 0;
  const auto row_number = [&](int side, std::int64_t n) {
    const double number = table.columns[side].as<const double>()[n];
    if (number >= base && number < 0x1p53 && number == std::floor(number))
      return static_cast<std::int64_t>(number) - base;
    refuse("{}: {} is {} in pair {}, but must be a row number from {} up", input.name, "ij"[side], number, n + 1, base);
  };
  for (std::int64_t n = 0; n < table.rows; ++n) read.pairs.push_back({row_number(0, n), row_number(1, n)});
  for (std::size_t k = 2; k < requests.size(); ++k) {
    const auto values = table.columns[k].as<const double>();
    const std::string& name = names[requests[k].column];
    if (!read.values.try_emplace(name, values.begin(), values.end()).second)
      refuse("{}: two columns are named {}", input.name, name);
  }
  return read;
}

}  // namespace

std::shared_ptr<const SumProblem> read_sum(const Call& call, SumRequest request, const SumReading& reading,
                                           Presentation& presentation) {
  const PairFunction& function = check_sum(call, request);
  SumTables tables(call, request, reading, presentation);
  if (reading.pair_values) request.pair_values = read_pair_values(call, *reading.pair_values, reading);
  return bind_sum(call, request, function, tables.input());
}

}  // namespace everypair::detail
