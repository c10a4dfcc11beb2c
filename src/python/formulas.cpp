// The requests of sum, eval and top, from their keywords.
#include "everypair/core/fail.hpp"
#include "everypair/front/row_table.hpp"
#include "everypair/front/sum_tables.hpp"
#include "everypair/jobs/eval_job.hpp"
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

  RowTable open(const Call& call, Answer& answer) const {
    if (!table) return {call, grid};
    TableOptions warning = options;
    warning.warn = [&answer](const std::string& message) { answer.warnings.push_back(message); };
    return {call, *table, warning};
  }

  std::optional<Input> table;
  TableOptions options;
  std::vector<Range> grid;
};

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
                                 .allow_nonfinite = keywords.flag("allow_nonfinite")}};
  return [real, reading = std::move(reading), request = std::move(request)](Session& session) {
    const auto problem = read_sum(session.call(real), request, reading, session.answer().presentation);
    const double pairs =
        static_cast<double>(problem->rows) * static_cast<double>(problem->queries.value_or(problem->rows));
    session.run(pairs, [&](const Context& context) { return make_sum_job(context, problem); });
  };
}

Work eval_work(Keywords& keywords) {
  const Type real = precision_of(keywords);
  const RowsGiven rows(keywords);
  const EvalRequest request{.formula = formula_of(keywords, "formula"),
                            .set = keywords.settings("set"),
                            .grad = keywords.texts("grad"),
                            .fast_math = is_fast_math(keywords)};
  return [=](Session& session) {
    const Call call = session.call(real);
    RowTable table = rows.open(call, session.answer());
    const BoundRows bound = bind_eval(call, request, table.header());
    const std::vector<int> shown = table.is_grid() ? table.columns_besides(bound.outputs) : std::vector<int>{};
    RowWork work = table.open(bound, shown, session.answer().presentation);
    keep_in_range(call, bound, work);
    session.run(static_cast<double>(work.rows),
                [&](const Context& context) { return make_eval_job(context, work, bound.outputs); });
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
    RowTable table = rows.open(call, session.answer());
    const BoundRows bound = bind_top(call, request, table.header());
    std::vector<int> shown = table.columns_besides({"score"});
    // Python takes the best rows from its own arrays, in their own types.
    if (rows.table && !rows.table->is_file()) {
      std::vector<std::string>& header = session.answer().header;
      header.resize(table.header().columns.size());
      for (const int column : std::exchange(shown, {})) header[column] = table.header().columns[column];
    }
    RowWork work = table.open(bound, shown, session.answer().presentation);
    keep_in_range(call, bound, work);
    session.run(static_cast<double>(work.rows),
                [&](const Context& context) { return make_top_job(context, work, request.options); });
  };
}

}  // namespace everypair::detail
