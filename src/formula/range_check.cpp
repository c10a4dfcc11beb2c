// Probe rows are tried against each other. One that shows a loss then meets the rest of its partners, beside whose
// terms that loss may not matter.
#include "everypair/formula/range_check.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "everypair/formula/emulator.hpp"
#include "everypair/formula/range_bound.hpp"

namespace everypair::detail {
namespace {

constexpr double kScreeningSteps = 1 << 18;  // of the emulator, for all pairs of probes: a few milliseconds
constexpr std::int64_t kFewestProbes = 32;
constexpr std::int64_t kProbesPerTerm = 8;
constexpr std::int64_t kMostPartners = 1 << 16;
constexpr int kMostConfirmations = 8;

void add_new(RowNumbers& rows, const RowNumbers& more, std::int64_t limit = std::numeric_limits<std::int64_t>::max()) {
  for (const std::int64_t row : more) {
    if (std::ssize(rows) < limit && std::ranges::find(rows, row) == rows.end()) rows.push_back(row);
  }
}

// One from each list in turn, so that a limit leaves out the last of each.
void add_in_turns(RowNumbers& rows, const std::vector<RowNumbers>& lists, std::int64_t limit) {
  for (std::int64_t turn = 0; turn < kProbesPerTerm; ++turn) {
    for (const RowNumbers& list : lists) {
      if (turn < std::ssize(list)) add_new(rows, {list[turn]}, limit);
    }
  }
}

struct ProbedSide {
  ProbedSide(const std::vector<Array>& columns, std::int64_t rows, int dimensions)
      : inputs(columns, rows, first_axes(dimensions)), present(rows, true) {}

  static std::vector<int> first_axes(int dimensions) {
    std::vector<int> axes(dimensions);
    for (int axis = 0; axis < dimensions; ++axis) axes[axis] = axis;
    return axes;
  }

  RowNumbers extremes_of(const Array& column) const {
    MagnitudeSample sample;
    if (column.size() == inputs.size()) sample.add(0, column, &present);
    return sample.rows(kProbesPerTerm);
  }

  // Fills `probes`, and `least_coordinate`.
  void choose_probes(const std::vector<Array>& columns, std::vector<RowNumbers> of_terms, std::int64_t limit) {
    std::vector<RowNumbers> of_axes;
    for (std::size_t input = 0; input < columns.size(); ++input) {
      const bool axis = input < inputs.axes().size();
      const RowNumbers& rows = (axis ? of_axes : of_terms).emplace_back(extremes_of(columns[input]));
      if (axis && !rows.empty()) least_coordinate = std::min(least_coordinate, std::abs(inputs.at(rows[0], input)));
    }
    add_in_turns(probes, of_terms, limit / 2);
    extremes = probes;
    add_in_turns(probes, of_axes, limit * 3 / 4);
    for (std::int64_t row : spread_over(inputs.size(), inputs.size() <= limit ? limit : limit - std::ssize(probes))) {
      row = std::find(present.begin() + row, present.end(), true) - present.begin();
      if (row < inputs.size()) add_new(probes, {row});
    }
    if (extremes.empty() && !probes.empty()) extremes.push_back(probes[0]);
  }

  InputRows inputs;
  std::vector<bool> present;  // in some pair
  RowNumbers probes;
  RowNumbers extremes;  // the probes that were not chosen for their position
  double least_coordinate = std::numeric_limits<double>::infinity();
};

class PairRangeCheck {
 public:
  PairRangeCheck(const FormulaProgram& regrouped, const FormulaProgram& typed, const LeafValues& values,
                 const PairSet& pairs)
      : pairs_(pairs), typed_(typed, values.parameters), regrouped_(regrouped, values.parameters, &typed_) {
    sides_.emplace_back(values.inputs_j, pairs.rows, pairs.dimensions);
    if (pairs.queries) sides_.emplace_back(values.inputs_i, *pairs.queries, pairs.dimensions);
    mark_present_rows();
    choose_probes(regrouped, values);
    if (pairs.listed) {
      add_listed_partners();
    } else if (!is_exhaustive() && close_pairs_matter(values.parameters[kCutoffParameter])) {
      add_close_pairs();
    }
  }

  RangeVerdict verdict() {
    std::vector<Suspect> suspects = suspects_of(regrouped_);
    RangeVerdict verdict;
    for (Suspect suspect : suspects) {
      Suspect as_typed = screened(typed_, suspect.row);
      verdict.as_typed = confirms({&suspect, &as_typed}, [&] { return suspect.loss.exceeds(as_typed.loss); });
      if (verdict.as_typed) break;
    }
    if (verdict.as_typed) suspects = suspects_of(typed_);
    confirmations_ = 0;
    for (Suspect& suspect : suspects) {
      if (!confirms({&suspect}, [&] { return suspect.loss.is_total(); })) continue;
      verdict.lost_row = suspect.row;
      break;
    }
    return verdict;
  }

 private:
  struct Suspect {
    Emulator* emulator;
    std::int64_t row;
    RangeLoss loss;
  };

  ProbedSide& side_i() { return sides_.back(); }
  ProbedSide& side_j() { return sides_.front(); }

  bool is_exhaustive() const {
    return std::ranges::all_of(sides_,
                               [](const ProbedSide& side) { return std::ssize(side.probes) == side.inputs.size(); });
  }

  void mark_present_rows() {
    if (pairs_.listed) {
      for (ProbedSide& side : sides_) side.present.assign(side.present.size(), false);
      for (const auto& [i, j] : *pairs_.listed) side_i().present[i] = side_j().present[j] = true;
    }
    for (const std::int64_t row : pairs_.dropped) side_j().present[row] = false;
  }

  void choose_probes(const FormulaProgram& program, const LeafValues& values) {
    const double affordable = std::sqrt(kScreeningSteps / static_cast<double>(regrouped_.steps()));
    const std::int64_t limit = std::max(static_cast<std::int64_t>(affordable), kFewestProbes);
    const auto add_extremes = [&](const ProbedSide& side, const NodeIds& terms, std::vector<RowNumbers>& lists) {
      for (const NodeId term : terms) {
        if (is_leaf(program.graph[term].op)) continue;
        lists.push_back(side.extremes_of(evaluate_term(program.graph, term, values, Type::f64)));
      }
    };
    std::vector<RowNumbers> of_i;
    std::vector<RowNumbers> of_j;
    add_extremes(side_i(), program.terms_i, pairs_.queries ? of_i : of_j);
    add_extremes(side_j(), program.terms_j, of_j);
    side_j().choose_probes(values.inputs_j, std::move(of_j), limit);
    if (pairs_.queries) side_i().choose_probes(values.inputs_i, std::move(of_i), limit);
  }

  // Searching for close pairs takes a sort. It is spared where the extreme rows would come to no harm at the least
  // distance that the coordinates can express, nor within a cutoff, which hides most pairs of probes.
  bool close_pairs_matter(double squared_cutoff) {
    const bool single = regrouped_.is_single();
    const double epsilon = single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
    const double least = std::min(side_i().least_coordinate, side_j().least_coordinate) * epsilon / 2;
    for (const double distance : {least, std::sqrt(squared_cutoff) * 0.99}) {
      if (!std::isfinite(distance) || pairs_.dimensions == 0) continue;
      for (const std::int64_t i : side_i().extremes) {
        for (const std::int64_t j : side_j().extremes) {
          if (differs_at(distance, side_i().inputs[i], side_j().inputs[j])) return true;
        }
      }
    }
    return false;
  }

  bool differs_at(double distance, std::vector<double> i, std::vector<double> j) {
    std::fill_n(i.begin(), pairs_.dimensions, 0);
    std::fill_n(j.begin(), pairs_.dimensions, 0);
    i[0] = distance;
    return regrouped_.run(i, j) && std::ranges::any_of(regrouped_.results(), [](Emulator::Result result) {
             return result.bounded != result.unbounded && !std::isnan(result.unbounded);
           });
  }

  void add_close_pairs() {
    if (const auto pair = close_pair(side_i().inputs, side_j().inputs, pairs_.counts)) add_probe_pair(*pair);
    for (const std::int64_t i : side_i().extremes) {
      for (const std::int64_t j : nearest_partner(i)) add_probe_pair({i, j});
    }
  }

  void add_probe_pair(std::array<std::int64_t, 2> pair) {
    add_new(side_i().probes, {pair[0]});
    add_new(side_j().probes, {pair[1]});
  }

  RowNumbers nearest_partner(std::int64_t i) {
    return side_j().inputs.nearest(side_i().inputs, i, 1, [&](std::int64_t j) { return pairs_.counts(i, j); });
  }

  // The rows of the closest pair are probes too.
  void add_listed_partners() {
    const auto distance = [&](std::array<std::int64_t, 2> pair) {
      const double apart = side_i().inputs.distance(pair[0], side_j().inputs, pair[1]);
      return apart > 0 ? apart : std::numeric_limits<double>::infinity();
    };
    if (!pairs_.listed->empty()) add_probe_pair(std::ranges::min(*pairs_.listed, {}, distance));
    std::vector<bool> is_probe(side_i().present.size());
    for (const std::int64_t row : side_i().probes) is_probe[row] = true;
    for (const auto& [i, j] : *pairs_.listed) {
      if (is_probe[i]) listed_partners_[i].push_back(j);
      if (!pairs_.queries && i != j && is_probe[j]) listed_partners_[j].push_back(i);
    }
  }

  void receive(Suspect& suspect, std::int64_t partner) {
    if (!pairs_.counts(suspect.row, partner)) return;
    const bool is_column = !pairs_.queries && partner > suspect.row;
    const std::vector<double> own = side_i().inputs[suspect.row];
    const std::vector<double> other = side_j().inputs[partner];
    if (!suspect.emulator->run(is_column ? other : own, is_column ? own : other)) return;
    const long double sign = is_column && pairs_.negates_columns ? -1 : 1;
    for (int channel = 0; channel < pairs_.channels; ++channel) {
      const Emulator::Result term = suspect.emulator->results()[2 * channel + (is_column ? 1 : 0)];
      suspect.loss.add(channel, {sign * term.bounded, sign * term.unbounded});
    }
  }

  Suspect screened(Emulator& emulator, std::int64_t row) {
    Suspect suspect{&emulator, row, RangeLoss(pairs_.channels, pairs_.reduce, emulator.is_single())};
    const RowNumbers& partners = pairs_.listed ? listed_partners_[row] : side_j().probes;
    for (const std::int64_t n : spread_over(std::ssize(partners), kMostPartners)) receive(suspect, partners[n]);
    return suspect;
  }

  std::vector<Suspect> suspects_of(Emulator& emulator) {
    std::vector<Suspect> suspects;
    for (const std::int64_t row : side_i().probes) {
      if (Suspect suspect = screened(emulator, row); suspect.loss.matters()) suspects.push_back(std::move(suspect));
    }
    return suspects;
  }

  // Whether the finding still `holds` once the suspects, which are one row, have met its other partners.
  bool confirms(const std::vector<Suspect*>& suspects, const std::function<bool()>& holds) {
    if (!holds()) return false;
    if (pairs_.listed || is_exhaustive()) return true;
    if (++confirmations_ > kMostConfirmations) return false;
    RowNumbers partners = nearest_partner(suspects[0]->row);
    for (const std::int64_t partner : spread_over(pairs_.rows, kMostPartners)) partners.push_back(partner);
    return std::ranges::all_of(partners, [&](std::int64_t partner) {
      for (Suspect* suspect : suspects) receive(*suspect, partner);
      return holds();
    });
  }

  const PairSet& pairs_;
  Emulator typed_;
  Emulator regrouped_;
  std::vector<ProbedSide> sides_;  // the input, then the queries if there are any
  std::map<std::int64_t, RowNumbers> listed_partners_;
  int confirmations_ = 0;
};

RangeLoss loss_at(Emulator& emulator, const std::vector<double>& row) {
  emulator.run(row);
  const auto outputs = static_cast<int>(emulator.results().size());
  RangeLoss loss(outputs, Reduce::sum, emulator.is_single());
  for (int k = 0; k < outputs; ++k) loss.add(k, emulator.results()[k]);
  return loss;
}

}  // namespace

RangeVerdict check_pair_range(const FormulaProgram& regrouped, const FormulaProgram& typed, const LeafValues& values,
                              const PairSet& pairs) {
  if (stays_in_range(regrouped, values)) return {};
  return PairRangeCheck(regrouped, typed, values, pairs).verdict();
}

bool rows_need_typed(const FormulaProgram& regrouped, const FormulaProgram& typed,
                     const std::vector<double>& parameters, const std::vector<std::vector<double>>& rows) {
  Emulator of_typed(typed, parameters);
  Emulator of_regrouped(regrouped, parameters, &of_typed);
  return std::ranges::any_of(rows, [&](const std::vector<double>& row) {
    const RangeLoss loss = loss_at(of_regrouped, row);
    return loss.matters() && loss.exceeds(loss_at(of_typed, row));
  });
}

}  // namespace everypair::detail
