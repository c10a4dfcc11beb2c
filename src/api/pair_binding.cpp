// Finds the column or value behind every name of a pair formula.
#include "everypair/api/pair_binding.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "everypair/api/names.hpp"
#include "everypair/api/position.hpp"
#include "everypair/core/column_names.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

class PairBinder {
 public:
  PairBinder(const Call& call, const SumRequest& request, const PairFunction& function, const TableHeader& input,
             const TableHeader& queries)
      : call_(call),
        request_(request),
        formula_(function.formula),
        builtin_(function.builtin),
        table_i_(queries),
        table_j_(input),
        settings_(request.set) {}

  PairBinding bind(bool pad) {
    const Position position(call_, request_.position, table_j_, table_i_, settings_.names());
    position_ = position.axes();
    if (position_.size() > kMostDimensions) {
      refuse("--position: a position may have {} columns at most, not {}", kMostDimensions, position_.size());
    }
    std::vector<std::string> axes = position_;
    if (pad && axes.size() < kBuiltinDimensions) axes.resize(kBuiltinDimensions);
    const SameColumn same = [this](const std::string& a, const std::string& b) { return is_same_column(a, b); };
    PairBinding binding{.names = sort_pair_names(formula_, axes, same, is_given("dot")),
                        .axes = static_cast<int>(position_.size())};
    PairNames& names = binding.names;
    for (const std::string& name : gradient_names(names)) {
      const int parameter = binding.find_parameter(name);
      if (parameter >= 0) binding.parameter_gradient.push_back(parameter);
      if (parameter < 0) binding.gradient.push_back(input_named(names, name, same));
    }

    binding.sources_i.resize(names.inputs.size());
    binding.sources_j.resize(names.inputs.size());
    const bool geometry = names.uses_position() || request_.cutoff || request_.forces || request_.virial;
    std::vector<std::string> read_by_name;
    for (std::size_t n = 0; n < names.meanings.size(); ++n) {
      const FreeName& name = formula_.names[n];
      const auto [op, index] = names.meanings[n];
      if (op == Op::parameter) binding.parameters.push_back(parameter(name, binding.unset));
      if (op == Op::input_i || op == Op::input_j) read_by_name.push_back(names.inputs[index]);
      // In one set, f(j, i) reads each column from the other side.
      const bool both_sides = !has_queries() && (op == Op::input_i || op == Op::input_j);
      if (op == Op::input_i || both_sides) binding.sources_i[index] = source(table_i_, names.inputs[index], &name);
      if (op == Op::input_j || both_sides) binding.sources_j[index] = source(table_j_, names.inputs[index], &name);
      if ((op == Op::sqrt || op == Op::r2 || op == Op::displacement) && settings_.has(name.text)) {
        refuse("--set {0}: {0} already comes from the position; give the parameter another name", name.text);
      }
    }
    if (geometry) position.check(read_by_name);
    if (geometry) bind_position(binding);
    for (const int input : binding.gradient) require_variable(names.inputs[input]);
    refuse_unused_settings(names);
    if (!summary_.empty()) call_.note(fmt::format("{}", fmt::join(summary_, "; ")));
    return binding;
  }

 private:
  bool has_queries() const { return &table_i_ != &table_j_; }

  bool has_pair_values(const std::string& name) const {
    return std::ranges::any_of(request_.pair_values.values, [&](const auto& column) {
      return find_column({&column.first, 1}, name, "") == 0;
    });
  }
  bool is_given(const std::string& name) const { return settings_.has(name) || has_pair_values(name); }

  bool is_same_column(const std::string& a, const std::string& b) const {
    if (a == b || a.empty() || b.empty()) return a == b;
    const auto places = [&](const std::string& name) { return std::pair(table_i_.find(name), table_j_.find(name)); };
    return places(a) == places(b) && places(a) != std::pair(-1, -1);
  }

  // A gradient is by what each row i has of its own: a column, or a value that stands in for one.
  void require_variable(const std::string& name) const {
    if (stand_ins_i_.contains(name)) return;
    if (table_i_.find(name) >= 0) return;
    refuse("--grad: {} has no column {} ({}){}", table_i_.name, name, column_list(table_i_.columns),
           suggestion(name, table_i_.columns));
  }

  // `all` is the position and the columns that the formula reads.
  std::vector<std::string> gradient_names(const PairNames& names) const {
    std::vector<std::string> listed = request_.grad;
    if (listed != std::vector<std::string>{"all"}) return listed;
    listed = names.inputs;
    std::erase_if(listed, [&](const std::string& name) { return table_i_.find(name) < 0; });
    return listed;
  }

  void bind_position(PairBinding& binding) {
    std::vector<std::string> columns;
    for (std::size_t axis = 0; axis < position_.size(); ++axis) {
      for (const auto& [table, sources] : {std::pair{&table_i_, &binding.sources_i}, {&table_j_, &binding.sources_j}}) {
        const int column = table->find(position_[axis]);
        (*sources)[axis] = column >= 0 ? InputSource{column} : source(*table, position_[axis], nullptr);
      }
      const int column = binding.sources_j[axis].column;
      columns.push_back(column >= 0 ? table_j_.columns[column] : position_[axis]);
    }
    constexpr std::size_t kMostNamed = 16;
    if (columns.size() > kMostNamed) columns = {columns[0], columns[1], "...", columns.back()};
    summary_.insert(summary_.begin(), fmt::format("position = {}", fmt::join(columns, ", ")));
  }

  std::optional<double> default_of(const std::string& name) const {
    if (builtin_ == nullptr) return std::nullopt;
    const auto found = std::ranges::find(builtin_->defaults, name, &std::pair<std::string, double>::first);
    return found == builtin_->defaults.end() ? std::nullopt : std::optional(found->second);
  }

  bool holds_only_positions(const TableHeader& table) const {
    std::set<int> known{table.id_column};
    for (const std::string& axis : position_) known.insert(table.find(axis));
    const std::vector<std::string>& columns = table.columns;
    for (int column = 0; column < std::ssize(columns); ++column) {
      if (!known.contains(column) && !columns[column].empty()) return false;
    }
    return true;
  }

  void summarise(const std::string& line) {
    if (std::ranges::find(summary_, line) == summary_.end()) summary_.push_back(line);
  }

  // `use` is null for an axis of the position.
  InputSource source(const TableHeader& table, const std::string& name, const FreeName* use) {
    const std::string shown = !has_queries() ? name : name + (&table == &table_i_ ? "_i" : "_j");
    if (const int column = table.find(name); column >= 0) {
      summarise(fmt::format("{} = column {}", shown, table.columns[column]));
      return {column};
    }
    const bool is_set = settings_.has(name);
    const std::optional<double> value = is_set ? settings_.take(name) : default_of(name);
    if (!value || (!is_set && !holds_only_positions(table))) refuse_missing(table, name, use);
    summarise(fmt::format("{} = {} for every row{}", shown, *value, is_set ? "" : " (default)"));
    if (&table == &table_i_) stand_ins_i_.insert(name);
    return {.value = *value};
  }

  [[noreturn]] void refuse_missing(const TableHeader& table, const std::string& name, const FreeName* use) const {
    const std::vector<std::string>& columns = table.columns;
    const std::string missing = fmt::format("{} has no column {} ({})", table.name, name, column_list(columns));
    if (use == nullptr) refuse("--position: {}{}", missing, suggestion(name, columns));
    if (builtin_ == nullptr) {
      formula_.typed.refuse_at(use->offset, missing + suggestion(name, columns));
    }
    refuse(
        "{0}, which {1} needs; name that column {2} in the header or with --columns, or give every row one value with "
        "--set {2}=NUMBER",
        missing, builtin_->name, name);
  }

  bool is_exactly_column(const std::string& name) const {
    return std::ranges::count(table_i_.columns, name) + std::ranges::count(table_j_.columns, name) > 0;
  }

  double parameter(const FreeName& use, std::vector<std::string>& unset) {
    const std::string& name = use.text;
    if (settings_.has(name)) {
      // Users do not choose the names of a built-in's parameters.
      if (is_exactly_column(name) && builtin_ == nullptr)
        refuse("--set {0}: {0} is already a column; a pair formula reads it as {0}_i and {0}_j", name);
      const double value = settings_.take(name);
      summarise(fmt::format("{} = {}", name, value));
      return value;
    }
    if (const std::optional<double> value = default_of(name)) {
      if (is_exactly_column(name))
        call_.warn(fmt::format("{0} is a parameter of {1}; the column {0} is not read", name, builtin_->name));
      summarise(fmt::format("{} = {} (default)", name, *value));
      return *value;
    }
    if (has_pair_values(name)) {
      unset.push_back(name);
      return 1;
    }
    if (table_i_.find(name) >= 0 || table_j_.find(name) >= 0) {
      formula_.typed.refuse_at(use.offset,
                               fmt::format("{0} is a column; a pair formula reads it as {0}_i or {0}_j", name));
    }
    formula_.typed.refuse_at(
        use.offset, fmt::format("{0} is not known (a parameter needs --set {0}=NUMBER){1}", name, nearest_known(name)));
  }

  std::string nearest_known(const std::string& name) const {
    std::vector<std::string> known;
    for (const Builtin& builtin : builtins()) known.push_back(builtin.name);
    if (std::string meant = suggestion(formula_.typed.text, known); !meant.empty()) return meant;

    known = settings_.names();
    known.insert(known.end(), formula_.defined.begin(), formula_.defined.end());
    for (const std::string& column : table_i_.columns) known.push_back(column + "_i");
    for (const std::string& column : table_j_.columns) known.push_back(column + "_j");
    for (const std::string& axis : position_) known.push_back('d' + axis);
    known.insert(known.end(), {"r", "r2", "dot", "pi"});
    return suggestion(name, known);
  }

  void refuse_unused_settings(const PairNames& names) const {
    for (const std::string& name : settings_.names()) {
      if (!settings_.is_used(name) && (table_i_.find(name) >= 0 || table_j_.find(name) >= 0)) {
        refuse("--set {0}: {0} is already a column", name);
      }
    }
    std::vector<std::string> known = names.parameters;
    known.insert(known.end(), names.inputs.begin() + names.dimensions, names.inputs.end());
    settings_.refuse_unused(known);
  }

  const Call& call_;
  const SumRequest& request_;
  const Formula& formula_;
  const Builtin* builtin_;
  const TableHeader& table_i_;
  const TableHeader& table_j_;
  Settings settings_;
  std::vector<std::string> position_;
  std::set<std::string> stand_ins_i_;
  std::vector<std::string> summary_;
};

}  // namespace

int PairBinding::find_parameter(const std::string& name) const {
  const auto found = std::ranges::find(names.parameters, name);
  return found == names.parameters.end() ? -1 : parameter_number(found - names.parameters.begin());
}

PairFunction parse_pair_function(const Call& call, const std::string& text, const std::string& option) {
  const Builtin* builtin = call.formula_file.empty() ? find_builtin(text) : nullptr;
  if (builtin != nullptr) return {parse_formula({builtin->formula, builtin->name}), builtin};
  return {call.parse(text, option)};
}

PairBinding bind_pair(const Call& call, const SumRequest& request, const PairFunction& function,
                      const TableHeader& input, const std::optional<TableHeader>& queries, bool pad) {
  return PairBinder(call, request, function, input, queries ? *queries : input).bind(pad);
}

}  // namespace everypair::detail
