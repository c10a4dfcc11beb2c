// The requests of sum, eval and top, from their keywords.
#include "everypair/core/fail.hpp"
#include "everypair/front/row_table.hpp"
#include "everypair/front/sum_tables.hpp"
#include "everypair/jobs/eval_job.hpp"
#include "everypair/jobs/sum/device_columns.hpp"
#include "everypair/python/device_arrays.hpp"
#include "everypair/python/keywords.hpp"

namespace everypair::detail {
namespace {

Type precision_of(Keywords& keywords) {
  static const std::vector<std::string> names{"double", "single"};
  return keywords.choice("precision", names) == 1 ? Type::f32 : Type::f64;
}

bool is_fast_math(Keywords& keywords) {
  static const std::vector<std::string> names{"accurate", "fast"};
  return keywords.choice("math", names) == 1;
}

std::string formula_of(Keywords& keywords, const char* name) {
  std::optional<std::string> text = keywords.text(name);
  if (!text) refuse("`{}` is required", name);
  return std::move(*text);
}

// A table, or else a grid.
struct RowsGiven {
  explicit RowsGiven(Keywords& keywords)
      : table(keywords.input("table")), options(keywords.table_options()), grid(keywords.ranges("grid")) {
    if (table.has_value() != grid.empty())
      refuse("give either a table or `grid`; with a grid, pass the formula by its keyword");
  }

  std::optional<Input> table;
  TableOptions options;
  std::vector<Range> grid;
};

// The rows of one call. Those on the device stay there, unless the readers have labels to take, a checkpoint to
// identify, ranks to share them with, or a doubt to tell.
class OpenRows {
 public:
  OpenRows(Session& session, const Call& call, RowsGiven given)
      : session_(session), call_(call), given_(std::move(given)) {
    given_.options.warn = [&answer = session.answer()](const std::string& message) {
      answer.warnings.push_back(message);
    };
    if (!given_.table) {
      table_ = std::make_unique<RowTable>(call, given_.grid);
      return;
    }
    input_ = *given_.table;
    if (!given_.options.id.empty() || session.has_checkpoint() || call.ranks.size() > 1) bring_to_host(session, input_);
    table_ = std::make_unique<RowTable>(call, input_, given_.options);
  }

  // Until `work`.
  const RowTable& table() const { return *table_; }

  // Refers to this object and to `bound`.
  RowWork work(const BoundRows& bound, const std::vector<int>& shown) {
    if (lies_on_device(input_)) on_device_ = rows_on_device(session_, input_, bound.inputs, call_.real);
    if (lies_on_device(input_) && !on_device_) {
      bring_to_host(session_, input_);
      table_ = std::make_unique<RowTable>(call_, input_, given_.options);
    }
    RowWork work = on_device_ ? on_device_->in_place(work_on_table(bound, *on_device_))
                              : table_->open(bound, shown, session_.answer().presentation);
    keep_in_range(call_, bound, work);
    return work;
  }

  bool stays_on_device() const { return on_device_ != nullptr; }

 private:
  Session& session_;
  const Call& call_;
  RowsGiven given_;
  Input input_;
  std::unique_ptr<RowTable> table_;
  std::unique_ptr<DeviceRows> on_device_;
};

// What _autograd.py adds to the keywords of a sum. Each step starts with "i" or "j", the side of its variables.
class BackwardKeywords {
 public:
  explicit BackwardKeywords(Keywords& keywords)
      : request_{.counts_ties = keywords.flag("counts ties"), .total_weights = keywords.settings("total weights")},
        weights_{keywords.input("weights of i"), keywords.input("weights of j")} {
    for (const std::vector<std::string>& step : keywords.lists_of_texts("steps")) {
      request_.steps.push_back({{step.begin() + 1, step.end()}, step.at(0) == "j"});
    }
  }

  const BackwardRequest& read(Session& session) {
    for (std::optional<Input>& input : weights_) {
      if (!input) continue;
      bring_to_host(session, *input);
      TableFile file(*input, {}, session.ranks());
      const std::vector<std::string> names = file.names();
      std::vector<ColumnRequest> requests(names.size());
      for (int k = 0; k < std::ssize(names); ++k) requests[k] = {k, ColumnRequest::As::number_or_nan};
      const Table table = file.read(requests);
      for (std::size_t k = 0; k < names.size(); ++k) request_.values[names[k]] = table.columns[k];
    }
    return request_;
  }

 private:
  BackwardRequest request_;
  std::array<std::optional<Input>, 2> weights_;
};

std::vector<Input*> tables_of(SumReading& reading) {
  std::vector<Input*> tables{&reading.table};
  for (std::optional<Input>* input : {&reading.queries, &reading.times}) {
    if (*input) tables.push_back(&**input);
  }
  return tables;
}

// As for OpenRows.
bool may_stay_on_device(Session& session, SumReading& reading) {
  std::int64_t values = 0;
  for (const Input* table : tables_of(reading)) {
    for (const MemoryField& field : table->fields)
      values += field.place == Place::device ? table->rows * field.items : 0;
  }
  return values >= kLeastValuesOnDevice && session.ranks().size() == 1 && !session.has_checkpoint() &&
         reading.options.id.empty() && !reading.skip_same;
}

// `reading` has its lists on the host.
void run_sum(Session& session, const Call& call, const SumRequest& request, SumReading reading,
             const std::shared_ptr<DeviceColumns>& device) {
  reading.device = device;
  for (Input* table : tables_of(reading)) device ? place_table(session, *table) : bring_to_host(session, *table);
  session.answer() = {};
  const auto problem = read_sum(call, request, reading, session.answer().presentation);
  const int outputs = problem->outputs - problem->bare_outputs;
  session.answer().counts = {{"outputs", outputs}, {"totals", problem->options.reduce == Reduce::sum ? outputs : 0}};
  const double pairs =
      static_cast<double>(problem->rows) * static_cast<double>(problem->queries.value_or(problem->rows));
  session.run(pairs, [&](const Context& context) { return make_sum_job(context, problem); });
}

}  // namespace

Work sum_work(Keywords& keywords) {
  const Type real = precision_of(keywords);
  SumReading reading{.table = keywords.input("table").value(),
                     .options = keywords.table_options(),
                     .queries = keywords.input("queries"),
                     .query_columns = keywords.texts("query_columns"),
                     .query_frame = keywords.integer("query_frame", -1),
                     .query_header = keywords.truth("query_header"),
                     .skip_same = keywords.text("skip_same"),
                     .skip = keywords.input("skip"),
                     .skip_lower_index = keywords.input("skip_lower_index"),
                     .drop = keywords.input("drop"),
                     .only = keywords.input("only"),
                     .pair_values = keywords.input("pair_values"),
                     .times = keywords.input("times"),
                     .one_based = keywords.flag("one_based"),
                     .box_is_from_file = keywords.flag("box from file"),
                     .total = keywords.flag("total")};
  SumRequest request{.formula = formula_of(keywords, "pair"),
                     .set = keywords.settings("set"),
                     .position = keywords.texts("position"),
                     .box = keywords.numbers("box"),
                     .cutoff = keywords.number("cutoff"),
                     .forces = keywords.flag("forces"),
                     .grad = keywords.texts("grad"),
                     .fast_math = is_fast_math(keywords),
                     .options = {.mirror = static_cast<Mirror>(keywords.choice("mirror", kMirrorNames).value_or(0)),
                                 .reduce = static_cast<Reduce>(keywords.choice("reduce", kReduceNames).value_or(0)),
                                 .self = keywords.flag("self"),
                                 .allow_nonfinite = keywords.flag("allow_nonfinite")},
                     .virial = keywords.flag("virial")};
  std::optional<BackwardKeywords> backward;
  if (keywords.flag("backward pass")) backward.emplace(keywords);
  return [real, reading = std::move(reading), request = std::move(request), backward](Session& session) mutable {
    bring_to_host(session,
                  {&reading.skip, &reading.skip_lower_index, &reading.drop, &reading.only, &reading.pair_values});
    Call call = session.call(real);
    if (backward) reading.backward = &backward->read(session);
    if (backward && !reading.backward->steps.empty()) call.warn = ignore_warning;  // the forward pass has told
    const auto run = [&](const std::shared_ptr<DeviceColumns>& device) {
      run_sum(session, call, request, reading, device);
    };
    may_stay_on_device(session, reading) ? on_device_or_host(session.context(0), run) : run(nullptr);
  };
}

Work eval_work(Keywords& keywords) {
  const Type real = precision_of(keywords);
  const RowsGiven rows(keywords);
  const EvalRequest request{.formula = formula_of(keywords, "formula"),
                            .set = keywords.settings("set"),
                            .grad = keywords.texts("grad"),
                            .fast_math = is_fast_math(keywords)};
  const bool is_differentiated = keywords.flag("backward pass");
  const std::vector<std::vector<std::string>> pullbacks =
      is_differentiated ? keywords.lists_of_texts("steps") : decltype(pullbacks){};
  return [=](Session& session) {
    const Call call = session.call(real);
    OpenRows opened(session, call, rows);
    const RowTable& table = opened.table();
    const BoundRows bound = bind_eval(call, request, table.header(), pullbacks);
    if (is_differentiated) session.answer().header = table.header().columns;
    const RowWork work =
        opened.work(bound, table.is_grid() ? table.columns_besides(bound.outputs) : std::vector<int>{});
    const auto count = static_cast<double>(work.rows);
    if (opened.stays_on_device()) {
      const auto allocate = [&](Type type, std::int64_t size) { return session.allocate(type, size); };
      return session.set_result(evaluate_in(session.context(count), work, bound.outputs, allocate));
    }
    session.run(count, [&](const Context& context) { return make_eval_job(context, work, bound.outputs); });
  };
}

Work top_work(Keywords& keywords) {
  const Type real = precision_of(keywords);
  const RowsGiven rows(keywords);
  const TopRequest request{.score = formula_of(keywords, "score"),
                           .set = keywords.settings("set"),
                           .fast_math = is_fast_math(keywords),
                           .options = {.k = keywords.integer("k", 1).value_or(0),
                                       .smallest = keywords.flag("smallest"),
                                       .threshold = keywords.number("threshold"),
                                       .keep_better_than = keywords.number("keep_better_than")}};
  if (request.options.k == 0) refuse("`k` is required");
  return [=](Session& session) {
    const Call call = session.call(real);
    OpenRows opened(session, call, rows);
    const RowTable& table = opened.table();
    const BoundRows bound = bind_top(call, request, table.header());
    std::vector<int> shown = table.columns_besides({"score"});
    // Python takes the best rows from its own arrays, in their own types.
    if (rows.table && !rows.table->is_file()) {
      std::vector<std::string>& header = session.answer().header;
      header.resize(table.header().columns.size());
      for (const int column : std::exchange(shown, {})) header[column] = table.header().columns[column];
    }
    const RowWork work = opened.work(bound, shown);
    session.run(static_cast<double>(work.rows),
                [&](const Context& context) { return make_top_job(context, work, request.options); });
    if (!rows.table || !lies_on_device(*rows.table)) return;
    Answer& answer = session.answer();
    answer.best_rows = take_rows(session, *rows.table, answer.header, answer.result.columns.front());
  };
}

}  // namespace everypair::detail
