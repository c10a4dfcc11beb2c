// Lists of pairs are put in one order here, so that the order and the repeats of a user's list change nothing.
#include "everypair/jobs/sum/input.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "everypair/core/fail.hpp"
#include "everypair/kernels/merge/bins.hpp"

namespace everypair::detail {
namespace {

void validate_functor(const SumProblem& problem) {
  const SumKernel& kernel = problem.kernel;
  const auto fit = [&](const std::vector<Array>& terms, int count, std::int64_t rows) {
    return std::ssize(terms) == count && std::ranges::all_of(terms, [&](const Array& term) {
             return term.type() == (kernel.real_bytes == 4 ? Type::f32 : Type::f64) &&
                    (term.size() == 1 || term.size() == rows);
           });
  };
  const bool has_loop = (problem.options.reduce == Reduce::sum ? kernel.sum_tiles : kernel.other_tiles) != nullptr;
  if (!fit(problem.row_terms, kernel.row_terms, result_rows(problem)) ||
      !fit(problem.column_terms, kernel.column_terms, problem.rows) ||
      std::ssize(problem.fields) > channel_count(problem) || problem.outputs < 1 ||
      problem.outputs > std::ssize(problem.fields) || std::ssize(problem.functor.bytes()) > kernel.functor_bytes ||
      !has_loop) {
    fail("the pair function was compiled for other terms, outputs or reductions than it was given");
  }
  if (kernel.channels > kMostSumChannels) refuse("a sum has at most {} outputs and gradients", kMostSumChannels);
  if (!kernel.gives_columns && !problem.queries) refuse("a functor that serves rows only needs queries");
}

void validate_pairs(const SumProblem& problem, const std::vector<RowPair>& pairs, const char* list) {
  for (const RowPair pair : pairs) {
    if (pair.i < 0 || pair.i >= result_rows(problem) || pair.j < 0 || pair.j >= problem.rows) {
      refuse("{}: the pair ({}, {}) is out of range for {} by {} rows", list, pair.i, pair.j, result_rows(problem),
             problem.rows);
    }
  }
}

std::uint64_t skip_of(ListedPair pair) { return std::uint64_t{pair.j} * kBandRows + pair.i % kBandRows; }

}  // namespace

double real_at(const Array& array, std::int64_t index) {
  return array.type() == Type::f32 ? array.as<const float>()[index] : array.as<const double>()[index];
}

std::vector<std::string> result_columns(const SumProblem& problem) {
  std::vector<std::string> names = problem.fields;
  names.erase(names.begin() + problem.outputs - problem.bare_outputs, names.begin() + problem.outputs);
  if (const GradientSweeps* const sweeps = problem.gradient.get()) {
    names.insert(names.end(), sweeps->fields.begin() + sweeps->bare_fields, sweeps->fields.end());
  }
  return names;
}

void validate(const SumProblem& problem) {
  validate_rows_and_options(problem);
  if (problem.options.reduce != Reduce::sum && problem.outputs < std::ssize(problem.fields)) {
    refuse("forces and gradients need the reduction `sum`");
  }
  validate_functor(problem);
}

void validate_rows_and_options(const SumProblem& problem) {
  const SumOptions& options = problem.options;
  if (problem.rows < 1) refuse("the table is empty");
  if (result_rows(problem) < 1) refuse("there are no queries");
  if (std::max(problem.rows, result_rows(problem)) > kMostSumRows) refuse("a sum takes at most {} rows", kMostSumRows);
  if (problem.queries && (options.self || options.mirror != Mirror::swap || !options.skip_lower_index.empty())) {
    refuse("self, mirror and triangle indices are for one set of rows, and do not apply with queries");
  }

  validate_pairs(problem, options.skip, "skip");
  if (options.only) {
    validate_pairs(problem, *options.only, "only");
    for (const RowPair pair : *options.only) {
      if (!problem.queries && pair.i == pair.j)
        refuse("only: row {} is paired with itself; `self` adds such terms", pair.i);
    }
  }
  const auto pairs = static_cast<std::int64_t>(static_cast<std::uint64_t>(problem.rows) * (problem.rows - 1) / 2);
  for (const std::int64_t index : options.skip_lower_index) {
    if (index < 0 || index >= pairs) refuse("the triangle index {} is out of range for {} pairs", index, pairs);
  }
  for (const std::int64_t row : options.drop) {
    if (row < 0 || row >= problem.rows) refuse("drop: row {} is out of range for {} rows", row, problem.rows);
  }
  const std::int64_t grouped = problem.rows + problem.queries.value_or(0);
  if (!options.skip_same.empty() && std::ssize(options.skip_same) != grouped) {
    refuse("skip_same has {} groups for {} rows", options.skip_same.size(), grouped);
  }
}

ListedPair oriented(RowPair pair, bool one_set) {
  if (one_set && pair.i < pair.j) std::swap(pair.i, pair.j);
  return {static_cast<std::uint32_t>(pair.i), static_cast<std::uint32_t>(pair.j)};
}

void for_each_skip(const SumProblem& problem, const std::function<void(ListedPair)>& action) {
  for (const RowPair pair : problem.options.skip) action(oriented(pair, !problem.queries));
  for (const std::int64_t index : problem.options.skip_lower_index) {
    const std::int64_t before = triangular_root(index);
    action(oriented({before + 1, index - triangular(before)}, true));
  }
}

OmissionLists::OmissionLists(const SumProblem& problem) : triangle_(!problem.queries) {
  number_groups(problem);
  columns_.describe(problem.rows, problem.options.drop);
  queries_.describe(problem.queries.value_or(0), problem.dropped_queries);
  file_skips(problem);
}

// In order of appearance, so that where groups are runs of rows, a word's range of groups rules out most others.
void OmissionLists::number_groups(const SumProblem& problem) {
  std::unordered_map<std::int64_t, std::uint32_t> numbers;
  std::int64_t row = 0;
  for (const std::int64_t group : problem.options.skip_same) {
    const std::uint32_t number = numbers.try_emplace(group, numbers.size()).first->second;
    (row++ < problem.rows ? columns_ : queries_).groups.push_back(number);
  }
}

void OmissionLists::Side::describe(std::int64_t rows, const std::vector<std::int64_t>& dropped) {
  words.resize(padded_rows(rows) / kWordRows);
  const auto remove = [&](std::int64_t row) { words[row / kWordRows].present &= ~(1U << row % kWordRows); };
  for (const std::int64_t row : dropped) remove(row);
  for (std::int64_t row = rows; row < padded_rows(rows); ++row) remove(row);
  if (groups.empty()) return;
  for (std::int64_t row = 0; row < rows; ++row) words[row / kWordRows].include({~0U, groups[row], groups[row]});
  groups.resize(padded_rows(rows));
}

void OmissionLists::file_skips(const SumProblem& problem) {
  band_starts_.assign(padded_rows(result_rows(problem)) / kBandRows + 1, 0);
  for_each_skip(problem, [&](ListedPair pair) { ++band_starts_[pair.i / kBandRows]; });
  std::partial_sum(band_starts_.begin(), band_starts_.end(), band_starts_.begin());
  skips_.resize(band_starts_.back());
  for_each_skip(problem, [&](ListedPair pair) { skips_[--band_starts_[pair.i / kBandRows]] = skip_of(pair); });
  for (std::size_t band = 0; band + 1 < band_starts_.size(); ++band) {
    std::sort(skips_.begin() + band_starts_[band], skips_.begin() + band_starts_[band + 1]);
  }
}

bool OmissionLists::omits(ListedPair pair) const {
  const Side& rows = triangle_ ? columns_ : queries_;
  if (!rows.has(pair.i) || !columns_.has(pair.j)) return true;
  const bool self = triangle_ && pair.i == pair.j;
  if (!self && !rows.groups.empty() && rows.groups[pair.i] == columns_.groups[pair.j]) return true;
  const std::int64_t band = pair.i / kBandRows;
  return std::binary_search(skips_.begin() + band_starts_[band], skips_.begin() + band_starts_[band + 1],
                            skip_of(pair));
}

std::function<bool(std::int64_t, std::int64_t)> pair_filter(const SumProblem& problem) {
  return [omissions = OmissionLists(problem), triangle = !problem.queries, self = problem.options.self](
             std::int64_t i, std::int64_t j) {
    return (!triangle || i != j || self) && !omissions.omits(oriented({i, j}, triangle));
  };
}

PairList list_pairs(const SumProblem& problem, const OmissionLists& omissions) {
  const bool triangle = !problem.queries;
  PairList list;
  if (problem.options.only) {
    std::vector<std::uint64_t> keys;
    keys.reserve(problem.options.only->size());
    for (const RowPair given : *problem.options.only) {
      const ListedPair pair = oriented(given, triangle);
      keys.push_back(std::uint64_t{pair.i} << 32 | pair.j);
    }
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    list.distinct = std::ssize(keys);

    constexpr std::int64_t kMostOfRow = Bins::kCapacity - 2;
    std::vector<std::uint32_t> received(result_rows(problem));
    for (const std::uint64_t key : keys) {
      const ListedPair pair{static_cast<std::uint32_t>(key >> 32), static_cast<std::uint32_t>(key)};
      if (omissions.omits(pair)) continue;
      if (++received[pair.i] > kMostOfRow || (triangle && ++received[pair.j] > kMostOfRow)) {
        refuse("only: a row may be in at most {} listed pairs", kMostOfRow);
      }
      list.pairs.push_back(pair);
    }
  }
  for (std::uint32_t row = 0; problem.options.self && row < problem.rows; ++row) {
    if (!omissions.omits({row, row})) list.pairs.push_back({row, row});
  }
  return list;
}

}  // namespace everypair::detail
