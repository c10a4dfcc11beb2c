// Estimates a few rows' results from their nearest neighbours and a sample of the rest, in double and in single.
#include "everypair/formula/digits_check.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "everypair/core/row_runs.hpp"
#include "everypair/formula/emulator.hpp"

namespace everypair::detail {
namespace {

constexpr double kNoticeable = 1e-3;
constexpr std::int64_t kTriedRows = 4;  // besides the one that rounding moves furthest
constexpr std::size_t kNearPartners = 32;
constexpr std::int64_t kFarPartners = 128;

double rounding_of(double value) { return std::isfinite(value) ? std::abs(value - static_cast<float>(value)) : 0; }

// Terms that the kernel gets rounded, and whose differences count: axis k is `of_i[k]` against `of_j[k]`.
struct Coordinates {
  NodeIds of_i;
  NodeIds of_j;
  bool opposite = false;  // they are added, so j's are negated
};

// The position's axes make one space. Any other column has its own units, and so a space of its own.
std::vector<Coordinates> compared_terms(const FormulaProgram& program, int dimensions) {
  const Graph& graph = program.graph;
  NodeIds roots = program.results;
  std::erase(roots, kNoNode);
  std::vector<Coordinates> spaces(1);
  for (const NodeId id : graph.reachable(roots)) {
    const Op op = graph[id].op;
    if (op != Op::subtract && op != Op::add && op != Op::less && op != Op::less_equal) continue;
    NodeId i = graph[id].slots[0];
    NodeId j = graph[id].slots[1];
    if (graph[i].stage == Stage::row_j) std::swap(i, j);
    if (graph[i].stage != Stage::row_i || graph[j].stage != Stage::row_j) continue;
    const bool is_axis = op == Op::subtract && is_leaf(graph[i].op) && is_leaf(graph[j].op) &&
                         graph[i].index == graph[j].index && graph[i].index < dimensions;
    Coordinates& space = is_axis ? spaces.front() : spaces.emplace_back(Coordinates{.opposite = op == Op::add});
    space.of_i.push_back(i);
    space.of_j.push_back(j);
  }
  std::erase_if(spaces, [](const Coordinates& space) { return space.of_i.empty(); });
  return spaces;
}

// Spares columns on the device the way to the host. Rows that all coincide have no distances to lose.
bool keeps_its_digits(const Graph& graph, const Coordinates& space, const LeafValues& values) {
  bool fits = true;
  bool varies = false;
  for (const NodeIds* terms : {&space.of_i, &space.of_j}) {
    for (const NodeId term : *terms) {
      const Array column = evaluate_term(graph, term, values, Type::f64);
      fits = fits && values.facts_of(column).fits_single;
      varies = varies || column.size() > 1;
    }
  }
  return fits || !varies;
}

struct Moved {
  double by = 0;
  std::int64_t row = 0;
};

Moved furthest_moved(const InputRows& side) {
  Moved furthest;
  for (const int axis : side.axes()) {
    const auto in_run = [&](std::int64_t first, std::int64_t end) {
      Moved most;
      for (std::int64_t row = first; row < end; ++row) {
        if (const double rounding = rounding_of(side.at(row, axis)); rounding > most.by) most = {rounding, row};
      }
      return most;
    };
    for (const Moved most : map_row_runs(side.size(), in_run)) {
      if (most.by > furthest.by) furthest = most;
    }
  }
  return furthest;
}

class DigitsCheck {
 public:
  DigitsCheck(const FormulaProgram& typed, const LeafValues& values, const PairSet& pairs)
      : typed_(typed),
        values_(values),
        pairs_(pairs),
        inputs_i_(values.inputs_i, pairs.queries.value_or(pairs.rows), {}),
        inputs_j_(values.inputs_j, pairs.rows, {}) {}

  std::optional<LostDigits> find(const Coordinates& space) const {
    std::vector<int> axes(space.of_i.size());
    std::iota(axes.begin(), axes.end(), 0);
    const std::vector<Array> terms_i = evaluate(space.of_i, false);
    const std::vector<Array> terms_j = evaluate(space.of_j, space.opposite);
    const InputRows side_i(terms_i, inputs_i_.size(), axes);
    const InputRows side_j(terms_j, inputs_j_.size(), axes);

    const Moved furthest = furthest_moved(side_i);
    const bool are_alike = !pairs_.queries && std::ranges::equal(terms_i, terms_j, {}, &Array::data, &Array::data);
    if (furthest.by == 0 && (are_alike || furthest_moved(side_j).by == 0)) return std::nullopt;
    RowNumbers rows = spread_over(side_i.size(), kTriedRows);
    rows.push_back(furthest.row);
    for (const std::int64_t i : rows) {
      const RowNumbers near = side_j.nearest(side_i, i, kNearPartners, [&](auto j) { return pairs_.counts(i, j); });
      if (near.empty()) continue;
      const auto suffers = std::ranges::find_if(axes, [&](int axis) {
        return rounding_of(side_i.at(i, axis)) + rounding_of(side_j.at(near[0], axis)) >
               kNoticeable * side_i.distance(i, side_j, near[0]);
      });
      if (suffers == axes.end() || !changes_result(i, near)) continue;
      return rounding_of(side_i.at(i, *suffers)) > rounding_of(side_j.at(near[0], *suffers))
                 ? largest_input(space.of_i[*suffers], inputs_i_, i)
                 : largest_input(space.of_j[*suffers], inputs_j_, near[0]);
    }
    return std::nullopt;
  }

 private:
  std::vector<Array> evaluate(const NodeIds& terms, bool negated) const {
    std::vector<Array> columns;
    for (const NodeId term : terms) {
      columns.push_back(evaluate_term(typed_.graph, term, values_, Type::f64));
      if (!negated) continue;
      const auto values = columns.back().as<const double>();
      std::vector<double> negatives(values.size());
      std::ranges::transform(values, negatives.begin(), std::negate());
      columns.back() = Array(std::move(negatives));
    }
    return columns;
  }

  LostDigits largest_input(NodeId term, const InputRows& inputs, std::int64_t row) const {
    LostDigits largest;
    for (const NodeId id : typed_.graph.reachable({term})) {
      const Node node = typed_.graph[id];
      if (!is_leaf(node.op) || node.stage == Stage::uniform) continue;
      const double value = inputs.at(row, node.index);
      if (std::abs(value) >= std::abs(largest.value)) largest = {node.index, value};
    }
    return largest;
  }

  // The pairs of row i with each partner, as the rows of a table.
  LeafValues gather(std::int64_t i, const RowNumbers& partners) const {
    LeafValues gathered{.parameters = values_.parameters};
    for (int input = 0; input < std::ssize(values_.inputs_i); ++input) {
      std::vector<double> column(partners.size());
      std::ranges::transform(partners, column.begin(), [&](std::int64_t j) { return inputs_j_.at(j, input); });
      gathered.inputs_i.push_back(Array(std::vector(partners.size(), inputs_i_.at(i, input))));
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
    const LeafValues exact = gather(row, partners);
    Emulator in_single(typed_, values_.parameters);

    for (std::size_t place = 0; place < 2 * static_cast<std::size_t>(pairs_.channels); place += 2) {
      if (typed_.results[place] == kNoNode) continue;
      const Array right = evaluate_term(typed_.graph, typed_.results[place], exact, Type::f64);
      double error = 0;
      double size = 0;
      for (std::int64_t n = 0; n < right.size(); ++n) {
        const double term = right.as<double>()[n];
        const double weight = n < std::ssize(near) ? 1 : far_weight;
        if (weight == 0 || !std::isfinite(term) || !in_single.run(inputs_i_[row], inputs_j_[partners[n]])) continue;
        error += weight * std::abs(static_cast<double>(in_single.results()[place].unbounded) - term);
        size += weight * std::abs(term);
      }
      if (!(error <= kNoticeable * size + std::numeric_limits<float>::min())) return true;
    }
    return false;
  }

  const FormulaProgram& typed_;
  const LeafValues& values_;
  const PairSet& pairs_;
  InputRows inputs_i_;
  InputRows inputs_j_;
};

}  // namespace

std::optional<LostDigits> find_lost_digits(const FormulaProgram& typed, const LeafValues& values,
                                           const PairSet& pairs) {
  for (const Coordinates& space : compared_terms(typed, pairs.dimensions)) {
    if (values.device && keeps_its_digits(typed.graph, space, values)) continue;
    const LeafValues on_host = values.on_host();
    if (const std::optional<LostDigits> lost = DigitsCheck(typed, on_host, pairs).find(space)) return lost;
  }
  return std::nullopt;
}

}  // namespace everypair::detail
