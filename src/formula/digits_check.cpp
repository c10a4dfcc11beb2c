// Estimates a few rows' results from their nearest neighbours and a sample of the rest, with and without the rounding.
#include "everypair/formula/digits_check.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace everypair::detail {
namespace {

constexpr double kNoticeable = 1e-3;
constexpr std::int64_t kTriedRows = 4;  // besides the one that rounding moves furthest
constexpr std::size_t kNearPartners = 32;
constexpr std::int64_t kFarPartners = 128;

double in_single(double value) { return static_cast<float>(value); }
double rounding_of(double value) { return std::isfinite(value) ? std::abs(value - in_single(value)) : 0; }

std::vector<int> subtracted_inputs(const Graph& graph, const NodeIds& roots) {
  std::set<int> inputs;
  for (const NodeId id : graph.reachable(roots)) {
    if (graph[id].op != Op::subtract || graph[id].stage != Stage::inner) continue;
    const Node a = graph[graph[id].slots[0]];
    const Node b = graph[graph[id].slots[1]];
    const auto is_input = [](const Node& node) { return node.op == Op::input_i || node.op == Op::input_j; };
    if (is_input(a) && is_input(b) && a.index == b.index) inputs.insert(a.index);
  }
  return {inputs.begin(), inputs.end()};
}

struct FurthestMoved {
  explicit FurthestMoved(const InputRows& side) {
    for (const int axis : side.axes()) {
      for (std::int64_t n = 0; n < side.size(); ++n) {
        const double rounding = rounding_of(side.at(n, axis));
        if (rounding <= by) continue;
        by = rounding;
        row = n;
      }
    }
  }

  double by = 0;
  std::int64_t row = 0;
};

class DigitsCheck {
 public:
  DigitsCheck(const FormulaProgram& typed, const LeafValues& values, const PairSet& pairs, const std::vector<int>& axes)
      : typed_(typed),
        values_(values),
        pairs_(pairs),
        side_i_(values.inputs_i, pairs.queries.value_or(pairs.rows), axes),
        side_j_(values.inputs_j, pairs.rows, axes) {}

  std::optional<LostDigits> find() const {
    const FurthestMoved furthest(side_i_);
    if (furthest.by == 0 && (!pairs_.queries || FurthestMoved(side_j_).by == 0)) return std::nullopt;
    RowNumbers rows = spread_over(side_i_.size(), kTriedRows);
    rows.push_back(furthest.row);
    for (const std::int64_t row : rows) {
      const RowNumbers near =
          side_j_.nearest(side_i_, row, kNearPartners, [&](std::int64_t j) { return pairs_.counts(row, j); });
      const std::optional<LostDigits> lost = near.empty() ? std::nullopt : lost_between(row, near[0]);
      if (lost && changes_result(row, near)) return lost;
    }
    return std::nullopt;
  }

 private:
  std::optional<LostDigits> lost_between(std::int64_t i, std::int64_t j) const {
    for (const int axis : side_i_.axes()) {
      const double a = side_i_.at(i, axis);
      const double b = side_j_.at(j, axis);
      if (rounding_of(a) + rounding_of(b) <= kNoticeable * side_i_.distance(i, side_j_, j)) continue;
      return LostDigits{axis, rounding_of(a) > rounding_of(b) ? a : b};
    }
    return std::nullopt;
  }

  // The pairs of row i with each partner, as the rows of a table.
  LeafValues gather(std::int64_t i, const RowNumbers& partners, bool rounded) const {
    LeafValues gathered{.parameters = values_.parameters};
    for (int input = 0; input < std::ssize(values_.inputs_i); ++input) {
      const bool rounds = rounded && std::ranges::binary_search(side_i_.axes(), input);
      const auto read = [&](const InputRows& side, std::int64_t row) {
        return rounds ? in_single(side.at(row, input)) : side.at(row, input);
      };
      std::vector<double> column(partners.size());
      std::ranges::transform(partners, column.begin(), [&](std::int64_t j) { return read(side_j_, j); });
      gathered.inputs_i.push_back(Array(std::vector(partners.size(), read(side_i_, i))));
      gathered.inputs_j.emplace_back(std::move(column));
    }
    return gathered;
  }

  bool changes_result(std::int64_t row, const RowNumbers& near) const {
    RowNumbers partners = near;
    for (const std::int64_t j : spread_over(pairs_.rows, kFarPartners)) {
      if (pairs_.counts(row, j) && std::ranges::count(near, j) == 0) partners.push_back(j);
    }
    const double far_weight =
        pairs_.reduce == Reduce::sum ? std::max(1.0, static_cast<double>(pairs_.rows) / kFarPartners) : 0;
    const LeafValues exact = gather(row, partners, false);
    const LeafValues rounded = gather(row, partners, true);
    const auto evaluate = [&](NodeId id, const LeafValues& values) {
      return evaluate_term(typed_.graph, id, values, Type::f64);
    };
    const Array kept = typed_.kept == kNoNode ? Array(std::vector(partners.size(), 1.0)) : evaluate(typed_.kept, exact);

    for (int channel = 0; channel < pairs_.channels; ++channel) {
      const NodeId result = typed_.results[2 * static_cast<std::size_t>(channel)];
      if (result == kNoNode) continue;
      const Array right = evaluate(result, exact);
      const Array wrong = evaluate(result, rounded);
      double error = 0;
      double size = 0;
      for (std::int64_t n = 0; n < right.size(); ++n) {
        const double term = right.as<double>()[n];
        const double weight = n < std::ssize(near) ? 1 : far_weight;
        if (kept.as<double>()[n] == 0 || weight == 0 || !std::isfinite(term)) continue;
        error += weight * std::abs(wrong.as<double>()[n] - term);
        size += weight * std::abs(term);
      }
      if (!(error <= kNoticeable * size + std::numeric_limits<float>::min())) return true;
    }
    return false;
  }

  const FormulaProgram& typed_;
  const LeafValues& values_;
  const PairSet& pairs_;
  InputRows side_i_;
  InputRows side_j_;
};

}  // namespace

std::optional<LostDigits> find_lost_digits(const FormulaProgram& typed, const LeafValues& values,
                                           const PairSet& pairs) {
  NodeIds roots = typed.results;
  std::erase(roots, kNoNode);
  return DigitsCheck(typed, values, pairs, subtracted_inputs(typed.graph, roots)).find();
}

}  // namespace everypair::detail
