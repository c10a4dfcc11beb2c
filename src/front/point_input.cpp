// Finds the position in the input and in the queries, and reads it as points, or binds a formula to both as a sum does.
#include "everypair/front/point_input.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "everypair/api/names.hpp"
#include "everypair/api/pair_weight.hpp"
#include "everypair/api/position.hpp"
#include "everypair/core/amounts.hpp"
#include "everypair/core/column_names.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/frames.hpp"
#include "everypair/front/tables.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/point_rows.hpp"
#include "everypair/io/read/row_groups.hpp"
#include "everypair/jobs/points/formula.hpp"

namespace everypair::detail {
namespace {

const std::vector<std::string> kAllColumns{"all"};

std::vector<double> typed_point(const std::string& query) {
  std::vector<double> values;
  for (const std::string_view word : split_words(query, " \t\r\n,;[]()")) {
    const std::optional<double> value = parse_number(word);
    if (!value || !std::isfinite(*value)) refuse("--query needs a point, as 1,2.5,3, but holds {}", shown(word));
    values.push_back(*value);
  }
  if (values.empty()) refuse("--query needs a point, as 1,2.5,3");
  return values;
}

bool is_symmetric_formula(Call call, const SumRequest& request, const PairFunction& function, const SumInput& input) {
  call.note = call.warn = ignore_warning;
  const PairNames names = bind_pair(call, request, function, input.table, input.queries, false).names;
  const FormulaProgram both_orders =
      pair_program(function.formula, {.meanings = names.meanings, .dimensions = names.dimensions, .factor = false});
  return both_orders.results[0] == both_orders.results[1];
}

std::map<std::string, double> settings_for(const Call& call, const PointReading& points, bool of_weight) {
  if (!points.distance || !points.weight) return points.set;
  const SharedSettings shared = share_settings(call, points.set, *points.distance, *points.weight);
  return of_weight ? shared.of_weight : shared.of_distance;
}

class PointTables {
 public:
  // Reads the headers.
  PointTables(const Call& call, const SearchRequest& request, const Input& input, Presentation& presentation)
      : call_(call), request_(request), reading_(request.reading), presentation_(presentation), groups_(reading_) {
    const PointReading& points = request.points;
    TableOptions options{.columns = points.columns,
                         .id = reading_.id,
                         .id_is_optional = reading_.queries.has_value(),
                         .wants_field = !reading_.id.empty() && column_number(reading_.id) == 0,
                         .warn = call.warn,
                         .frame = points.frame,
                         .text = reading_.text};
    open(input_, input, options, !reading_.skip_same.empty());
    position_ = points.sky.empty() ? points.position : sky_axes();
    // Up to three such columns are x, y and z already.
    const bool is_xyz = input_.header.columns.size() <= 3 && reading_.id.empty() && reading_.skip_same.empty() &&
                        reading_.prefer.empty();
    if (position_.empty() && !input_.file->has_names() && !is_xyz) position_ = kAllColumns;
    if (!reading_.prefer.empty()) find_preferences();
    if (reading_.queries) {
      if (!points.query_columns.empty()) options.columns = points.query_columns;
      if (points.query_frame) options.frame = points.query_frame;
      options.text.is_of_queries = true;
      options.text.has_header = reading_.queries_have_header;
      open(queries_, *reading_.queries, options, !reading_.skip_same.empty() && !reading_.query_groups);
      check_has_frames(points.query_frame, *queries_.file, "--query-frame");
      // One of the two may be without labels.
      if (!reading_.id.empty() && queries_.header.id_column < 0) {
        require_column(input_.header.columns, reading_.id, input_.header.name);
      }
    }
    if (queries_.file && points.box_is_from_file) doubt_query_cell(*input_.file, *queries_.file, call.warn);
    if (!queries_.file || !queries_.file->trajectory()) check_has_frames(points.frame, *input_.file);
    if (reading_.query) open_typed_query(*reading_.query);
    if (queries_.file) name_query_axes();
    if (points.weight) plan_weight();
  }

  void read_as_points(Search& search) {
    const Position position(call_, position_, input_.header,
                            queries_.file && !is_one_query_ ? queries_.header : input_.header);
    position.check(weight_ ? weight_->names_read() : std::vector<std::string>{});
    if (request_.points.has_box()) search.comparison.box = box_for(position.axes());
    if (request_.points.sky == kAllColumns) doubt_sky_order(position.axes());
    if (input_.file->has_names() || (!position_.empty() && position_ != kAllColumns)) {
      for (const std::string& axis : position.axes())
        search.axes.push_back(input_.header.columns[input_.file->find(axis)]);
    }
    const std::vector<int> of_queries =
        queries_.file && !is_one_query_ ? columns_of(queries_, position.axes()) : std::vector{0};
    search.comparison.input = points_of(input_, columns_of(input_, position.axes()));
    if (!input_.file->has_names() && !input_.on_device) doubt_row_numbers(search.comparison.input.points());
    if (!queries_.file) return;
    PointSet queries = points_of(queries_, of_queries);
    if (reading_.query) queries.values = Array(typed_);  // which outlives this object
    if (is_one_query_) std::swap(queries.rows, queries.dimensions);
    if (queries.dimensions != std::ssize(position.axes())) {
      refuse("{} has {}, but the points of {} have {}", queries_.header.name, counted(queries.dimensions, "number"),
             input_.header.name, counted(std::ssize(position.axes()), "dimension"));
    }
    search.comparison.queries = queries;
  }

  // Where the call only compiles, the comparison stays as it is.
  void read_by_formula(Comparison& comparison) {
    SumRequest request{.formula = *request_.points.distance,
                       .set = settings_for(call_, request_.points, false),
                       .position = position_};
    if (!queries_.file) request.options.mirror = Mirror::plus;
    const PairFunction function = parse_pair_function(call_, request.formula, "--distance");
    require_single_output(function.formula, "--distance");
    SumInput input = formula_input();
    input.read = [&](const TableHeader& header, const std::vector<int>& columns) {
      std::vector<ColumnRequest> requests;
      requests.reserve(columns.size() + 1);
      for (const int column : columns) requests.push_back({column});
      return read(&header == &input.table ? input_ : queries_, requests, {});
    };
    Call call = call_;
    call.lists_pairs = true;
    const std::shared_ptr<const SumProblem> problem = bind_sum(call, request, function, input);
    if (problem) set_distance_formula(*problem, is_symmetric_formula(call_, request, function, input), comparison);
  }

  // After the rows.
  std::shared_ptr<const PairWeight> weight() const {
    if (!weight_) return nullptr;
    SumInput input = formula_input();
    input.read = [&](const TableHeader& header, const std::vector<int>& columns) {
      const Side& side = &header == &input.table ? input_ : queries_;
      Table table{side.rows};
      for (const int column : columns) table.columns.push_back(side.for_weight.at(column));
      return table;
    };
    return weight_->bind(input);
  }

  // After the rows.
  void read_groups(Comparison& comparison) {
    if (!reading_.groups && reading_.skip_same.empty()) return;
    const std::int64_t rows = comparison.input.count();
    const State read = call_.ranks.from_root([&] {
      if (reading_.groups) groups_.add_file(*reading_.groups, rows, input_.header.name, call_.warn);
      if (reading_.query_groups) {
        groups_.add_file(*reading_.query_groups, comparison.rows().count(), queries_.header.name, call_.warn);
      }
      return State{{"groups", groups_.finish(rows, call_.warn)}};
    });
    set_groups(entry(read, "groups"), comparison);
  }

  const Array& preferences() const { return preferences_; }

 private:
  struct Side {
    std::unique_ptr<TableFile> file;
    TableHeader header;
    std::optional<PointSet> on_device;
    std::int64_t rows = 0;
    std::map<int, Array> for_weight;  // by their columns, which are read with the others
  };

  std::vector<std::string> sky_axes() const {
    const std::vector<std::string>& axes = request_.points.sky;
    if (axes == kAllColumns) return axes;
    if (axes.size() != 2) refuse("--sky needs two columns, the right ascension and the declination, as ra,dec");
    const std::vector<int> columns = columns_of(input_, axes);
    if (columns[0] == columns[1]) refuse("--sky names {} twice", axes[0]);
    return axes;
  }

  void doubt_sky_order(const std::vector<std::string>& axes) const {
    const auto starts = [&](std::string_view with) { return equal_in_any_case(axes[0].substr(0, with.size()), with); };
    if (axes.size() != 2 || !(starts("de") || starts("lat"))) return;
    call_.warn(
        fmt::format("--sky takes the first column, {}, as the right ascension; if it is not, name the two columns",
                    shown(axes[0])));
  }

  PeriodicBox box_for(std::span<const std::string> axes) const {
    if (request_.points.box_is_from_file) return box_of_file(*input_.file, input_.header.name, axes);
    return {request_.points.box, static_cast<int>(axes.size())};
  }

  // It lacks its `read`.
  SumInput formula_input() const {
    SumInput input{.table = input_.header, .as_typed = true};
    if (queries_.file) input.queries = queries_.header;
    if (request_.points.has_box()) input.cell = [this](std::span<const std::string> axes) { return box_for(axes); };
    return input;
  }

  void plan_weight() {
    const PointReading& points = request_.points;
    if (is_one_query_) refuse("--weight needs each query as a row, but {} has one column", queries_.header.name);
    Call call = call_;
    call.formula_file = points.weight_file;
    weight_.emplace(
        call, SumRequest{.formula = *points.weight, .set = settings_for(call_, points, true), .position = position_},
        formula_input(), !points.sky.empty());
    for (const int column : weight_->columns(false)) input_.for_weight[column];
    for (const int column : queries_.file ? weight_->columns(true) : std::vector<int>{}) queries_.for_weight[column];
  }

  void open(Side& side, const Input& given, const TableOptions& options, bool has_groups) const {
    side.file = std::make_unique<TableFile>(given, options, call_.ranks);
    side.header = header_of(given.name == "-" ? "standard input" : given.name, *side.file);
    if (!given.fields.empty() && given.fields.front().place == Place::device) side.on_device = points_in_place(given);
    if (!has_groups) return;
    side.header.groups = reading_.skip_same;
    if (side.file->find(reading_.skip_same) >= 0) return;
    BitOptions described = reading_;
    described.text = options.text;
    refuse_group_column(side.header.name, described, column_list(side.header.columns));
  }

  // A column with no name is no part of `all`.
  void find_preferences() {
    preference_ = input_.file->find(reading_.prefer);
    if (preference_ < 0) {
      refuse("--prefer: {} has no column {} ({})", input_.header.name, shown(reading_.prefer),
             column_list(input_.header.columns));
    }
    if (position_ == kAllColumns) input_.header.columns[preference_] = "";
  }

  void open_typed_query(const std::string& query) {
    typed_ = typed_point(query);
    Input row("--query");
    row.rows = 1;
    row.fields = {{.element = {Element::Kind::real, sizeof(double)},
                   .items = std::ssize(typed_),
                   .data = reinterpret_cast<const std::byte*>(typed_.data()),
                   .item_step = sizeof(double)}};
    open(queries_, row, {}, false);
  }

  // Queries whose columns have no names, and are not all those of the input, hold its position in order.
  void name_query_axes() {
    TableHeader& header = queries_.header;
    const bool is_alike = !input_.file->has_names() && header.columns == input_.header.columns && !reading_.query;
    if (queries_.file->has_names() || is_alike) return;
    std::vector<std::string> stand_ins;
    for (const auto& [name, value] : request_.points.set) stand_ins.push_back(name);
    const Position position(call_, position_, input_.header, input_.header, stand_ins);
    const std::vector<std::string>& axes = position.axes();
    std::vector<int> columns(header.columns.size());
    std::iota(columns.begin(), columns.end(), 0);
    std::erase(columns, header.id_column);
    if (header.groups) std::erase(columns, header.find(*header.groups));
    if (axes.empty()) return;
    if (columns.size() != axes.size()) {
      is_one_query_ = header.columns.size() == 1 && columns.size() == 1 && !reading_.query && !request_.points.distance;
      if (is_one_query_) return;
      const auto is_numbered = [](const std::string& axis) { return column_number(axis) > 0; };
      if (!position_.empty() && std::ranges::all_of(position_, is_numbered) && !reading_.query) return;
      refuse_query_width(std::ssize(columns), std::ssize(axes));
    }
    if (!reading_.query && header.columns.size() == input_.header.columns.size() &&
        !std::ranges::is_sorted(columns_of(input_, axes))) {
      call_.warn(
          fmt::format("the columns of {} have no names, and are taken as {}, which is not their order in {}; "
                      "--query-columns names them",
                      header.name, fmt::join(axes, ", "), input_.header.name));
    }
    std::ranges::fill(header.columns, "");
    for (std::size_t k = 0; k < axes.size(); ++k)
      header.columns[columns[k]] = input_.header.columns[input_.file->find(axes[k])];
    header.find = [this, index = ColumnIndex(header.columns)](const std::string& name) {
      const int of_input = input_.file->find(name);
      const int column = of_input < 0 ? -1 : index.find(input_.header.columns[of_input], queries_.header.name);
      return column < 0 && name == reading_.skip_same ? queries_.file->find(name) : column;
    };
  }

  // As pandas writes them before each row.
  void doubt_row_numbers(const PointSet& points) const {
    const double* const values = points.values.data_if<double>();
    const bool is_chosen = !request_.points.position.empty() || !request_.points.sky.empty() || !reading_.id.empty();
    if (!request_.input.is_file() || is_chosen || values == nullptr || points.dimensions < 2 || points.rows < 5) return;
    for (std::int64_t row = 0; row < points.rows; ++row) {
      if (values[row * points.dimensions] != static_cast<double>(row + (values[0] == 1 ? 1 : 0))) return;
    }
    call_.warn(
        fmt::format("{}: the first column counts the rows, yet is taken as a dimension; if it holds labels, pass "
                    "--id '#1', and else --position all",
                    input_.header.name));
  }

  [[noreturn]] void refuse_query_width(std::int64_t columns, std::int64_t dimensions) const {
    refuse("{} has {}, but the points of {} have {}{}", queries_.header.name,
           counted(columns, reading_.query ? "number" : "column"), input_.header.name, counted(dimensions, "dimension"),
           reading_.query ? "" : "; each query is a row, and --query-columns names its columns");
  }

  std::vector<int> columns_of(const Side& side, const std::vector<std::string>& axes) const {
    const TableHeader& header = side.header;
    std::vector<int> columns;
    for (const std::string& axis : axes) {
      if (columns.emplace_back(header.find(axis)) >= 0) continue;
      refuse("{}: {} has no column {} ({}){}{}", request_.points.sky.empty() ? "--position" : "--sky", header.name,
             axis, column_list(header.columns), suggestion(axis, header.columns),
             &side == &queries_ ? "; --query-columns renames its columns" : "");
    }
    return columns;
  }

  PointSet points_of(Side& side, const std::vector<int>& position) try {
    if (side.on_device) return *side.on_device;
    const Table table = read(side, {}, position);
    return {table.rows, std::ssize(position), table.columns.back()};
  } catch (const Error& error) {
    const bool may_be_label = !side.file->has_names() && reading_.id.empty() && request_.points.position.empty();
    const std::string_view message = error.what();
    const bool is_of_first = message.find("column " + shown(side.file->names().front())) != message.npos;
    if (!may_be_label || !is_of_first || !message.ends_with("which is not a number")) throw;
    refuse("{}; if that column holds labels, pass --id '#1'", message);
  }

  Table read(Side& side, std::vector<ColumnRequest> requests, const std::vector<int>& position) {
    std::size_t place = requests.size();
    for (const auto& [column, values] : side.for_weight) requests.push_back({column});
    if (side.header.groups) requests.push_back({side.file->find(*side.header.groups), ColumnRequest::As::anything});
    const std::size_t of_preferences = requests.size();
    if (preference_ >= 0) requests.push_back({preference_});
    Table table = side.file->read_with_points(requests, position);
    if (table.rows == 0) refuse("{}: the table is empty", side.header.name);
    if (preference_ >= 0) preferences_ = table.columns[of_preferences];
    side.rows = table.rows;
    for (auto& [column, values] : side.for_weight) values = table.columns[place++];
    (&side == &input_ ? presentation_.ids : presentation_.query_ids) = std::move(table.ids);
    if (!side.header.groups) return table;
    call_.ranks.agree([&] {
      if (call_.ranks.is_root()) add_groups(side, table.columns[place], side.file->words(requests[place].column));
    });
    return table;
  }

  void add_groups(const Side& side, const Array& column, const Labels& words) {
    for (std::int64_t row = 0; row < column.size(); ++row) {
      const std::string label = words.empty() ? fmt::format("{}", column.as<const double>()[row])
                                              : std::string(words[column.as<const std::int64_t>()[row]]);
      if (!groups_.add(label)) {
        refuse("{}, row {}: column {} is empty or NaN", side.header.name, row, shown(reading_.skip_same));
      }
    }
  }

  const Call& call_;
  const SearchRequest& request_;
  const BitOptions& reading_;
  Presentation& presentation_;
  RowGroups groups_;     // on the root
  int preference_ = -1;  // its column
  Array preferences_;
  std::vector<double> typed_;
  Side input_;
  Side queries_;
  bool is_one_query_ = false;  // written as a column, as a 1-D array is
  std::vector<std::string> position_;
  std::optional<WeightBinding> weight_;
};

// The names of a thousand columns take longer than a query against a prepared input.
bool take_in_place(const Call& call, const SearchRequest& request, const Input& input, Comparison& comparison) {
  const BitOptions& reading = request.reading;
  if (!reads_whole_rows(request) || reading.groups || reading.query || call.ranks.size() > 1) return false;
  const std::optional<PointSet> rows = points_in_place(input);
  const std::optional<PointSet> queries = reading.queries ? points_in_place(*reading.queries) : rows;
  if (!rows || !queries || queries->dimensions != rows->dimensions) return false;
  const std::vector<double>& box = request.points.box;
  if (!box.empty()) comparison.box = PeriodicBox(box, static_cast<int>(rows->dimensions));
  comparison.input = *rows;
  if (reading.queries) comparison.queries = *queries;
  return true;
}

}  // namespace

void read_points(const Call& call, const SearchRequest& request, const Input& input, Search& search,
                 Presentation& presentation) {
  check_group_options(request.reading);
  presentation.has_queries = request.reading.queries || request.reading.query;
  search.comparison.sky = !request.points.sky.empty();
  if (take_in_place(call, request, input, search.comparison)) return;
  PointTables tables(call, request, input, presentation);
  if (request.points.distance) {
    tables.read_by_formula(search.comparison);
  } else {
    tables.read_as_points(search);
  }
  search.comparison.weight = tables.weight();
  if (!call.compile_only) tables.read_groups(search.comparison);
  search.preferences = tables.preferences();
}

}  // namespace everypair::detail
