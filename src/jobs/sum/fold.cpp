// Accumulators stay on the device; only the bands of rows that a tile touched are saved.
#include "everypair/jobs/sum/fold.hpp"

#include <algorithm>
#include <numeric>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

template <class Action>
auto with_cell(Reduce reduce, const Action& action) {
  if (reduce == Reduce::sum) return action(Bins{});
  return reduce == Reduce::logsumexp ? action(LogSum{}) : action(Peak{});
}

// The runs of so many rows that hold these, which start at one.
Tiles runs_of(RowRange rows, std::int64_t size) {
  return {(rows.first + size - 1) / size, (rows.end + size - 1) / size};
}

template <class T>
std::vector<T> without_bare(std::vector<T> channels, const SumRecipe& recipe) {
  channels.erase(channels.begin() + recipe.outputs - recipe.bare_outputs, channels.begin() + recipe.outputs);
  return channels;
}

}  // namespace

State SumRecipe::save() const {
  State saved{{"rows", Array::scalar(rows)},
              {"fields", pack_texts(fields)},
              {"outputs", Array::scalar(outputs)},
              {"single", Array::scalar<std::uint8_t>(single)},
              {"reduce", Array::scalar(static_cast<std::uint8_t>(reduce))},
              {"mirror", Array::scalar(static_cast<std::uint8_t>(mirror))},
              {"one_set", Array::scalar<std::uint8_t>(one_set)},
              {"allow_nonfinite", Array::scalar<std::uint8_t>(allow_nonfinite)}};
  if (bare_outputs > 0) saved["bare_outputs"] = Array::scalar(bare_outputs);
  return saved;
}

SumRecipe SumRecipe::restore(const State& saved) {
  SumRecipe recipe{.rows = scalar<std::int64_t>(saved, "rows"),
                   .fields = unpack_texts(entry(saved, "fields")),
                   .outputs = scalar<int>(saved, "outputs"),
                   .bare_outputs = saved.contains("bare_outputs") ? scalar<int>(saved, "bare_outputs") : 0,
                   .single = scalar<std::uint8_t>(saved, "single") != 0,
                   .reduce = static_cast<Reduce>(scalar<std::uint8_t>(saved, "reduce")),
                   .mirror = static_cast<Mirror>(scalar<std::uint8_t>(saved, "mirror")),
                   .one_set = scalar<std::uint8_t>(saved, "one_set") != 0,
                   .allow_nonfinite = scalar<std::uint8_t>(saved, "allow_nonfinite") != 0};
  const auto channels = std::ssize(recipe.fields);
  if (recipe.rows < 1 || recipe.rows > kMostSumRows || recipe.outputs < 1 || recipe.outputs > channels ||
      recipe.bare_outputs < 0 || recipe.bare_outputs >= recipe.outputs || channels > kMostWeights ||
      recipe.reduce > Reduce::logsumexp || recipe.mirror > Mirror::plus) {
    refuse("the description of the sum is damaged");
  }
  return recipe;
}

SumFold::SumFold(const Device& device, SumRecipe recipe) : device_(device), recipe_(std::move(recipe)) {
  const auto channels = static_cast<int>(recipe_.fields.size());
  layout_ = {.rows = recipe_.rows,
             .outputs = recipe_.outputs,
             .channels = channels,
             .cells = channels + (recipe_.mirror == Mirror::minus ? total_count() : 0),
             .single = recipe_.single};
}

std::int64_t SumFold::band_words() const {
  return with_cell(recipe_.reduce, [](auto cell) { return sizeof cell; }) / 8 * layout_.cells * kBandRows;
}

std::int64_t SumFold::value_bytes() const { return recipe_.rows * layout_.channels * (recipe_.single ? 4 : 8); }

// Merging holds a second copy of the accumulators for a moment.
Needs SumFold::needs(std::int64_t most_entries) const {
  const std::int64_t cells = bands() * band_words() * 8;
  const std::int64_t index = most_entries * 12;
  const std::int64_t device = cells + value_bytes() + recipe_.rows * total_count() * 9 + index;
  const std::int64_t host = cells + 2 * index;
  return {.host = host + (kOnHost ? device : value_bytes()),
          .device = kOnHost ? 0 : device + cells,
          .output = value_bytes()};
}

void SumFold::allocate(std::int64_t most_entries) {
  cells_ = device_.allocate<std::uint64_t>("sum::cells", bands() * band_words());
  index_ = device_.allocate<std::uint32_t>("sum::entries", 3 * most_entries + 1);
  values_ = device_.allocate("sum::values", recipe_.single ? Type::f32 : Type::f64, recipe_.rows * layout_.channels);
  shares_ = device_.allocate<double>("sum::shares", recipe_.rows * total_count());
  run_sums_ = device_.zeros<double>("sum::run_sums", AddRuns::runs(recipe_.rows) * total_count() + 1);
  clear();
}

void SumFold::clear() {
  device_.clear(cells_);
  touched_.assign(bands(), false);
  evaluated_ = false;
}

// A counting sort by target. Gives the entries, the targets that have any, and where the entries of each start.
// Returns the number of targets.
std::int64_t SumFold::index_entries(const Partials& partials) {
  const auto [least, greatest] = std::ranges::minmax(partials.entries, {}, &Partials::Entry::target);
  std::vector<std::uint32_t> next(greatest.target - least.target + 2);
  for (const Partials::Entry& entry : partials.entries) ++next[entry.target - least.target + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());

  host_index_.resize(partials.entries.size());
  std::vector<std::uint32_t> starts{0};
  for (std::uint32_t k = 0; k + 1 < next.size(); ++k) {
    if (next[k] == next[k + 1]) continue;
    const std::int64_t target = least.target + k;
    host_index_.push_back(target);
    starts.push_back(next[k + 1]);
    const std::int64_t end_row = std::min((target + 1) << partials.target_bits, recipe_.rows);
    for (std::int64_t row = target << partials.target_bits; row < end_row; row += kBandRows) {
      touched_[row / kBandRows] = true;
    }
  }
  host_index_.insert(host_index_.end(), starts.begin(), starts.end());
  for (const Partials::Entry& entry : partials.entries) host_index_[next[entry.target - least.target]++] = entry.source;
  return std::ssize(starts) - 1;
}

void SumFold::add(const Partials& partials) {
  if (partials.entries.empty()) return;
  evaluated_ = false;
  const std::int64_t targets = index_entries(partials);
  device_.copy(index_.data(), Place::device, host_index_.data(), Place::host, std::ssize(host_index_));
  const std::uint32_t* after_entries = index_.data() + partials.entries.size();
  with_cell(recipe_.reduce, [&](auto cell) {
    using Cell = decltype(cell);
    const GatherPartials<Cell> gather{.cells = reinterpret_cast<Cell*>(cells_.data()),
                                      .layout = layout_,
                                      .partials = partials.values,
                                      .channel_stride = partials.channel_stride,
                                      .target_bits = partials.target_bits,
                                      .targets = after_entries,
                                      .starts = after_entries + targets,
                                      .entries = index_.data(),
                                      .column_sign = column_sign()};
    device_.for_each("sum::gather_partials", gather.threads(targets), gather);
  });
  // The sweep times its batches, but a few tiles take a GPU less time than the launches that follow them.
  constexpr std::size_t kFewEntries = 8;
  if (kOnHost || partials.entries.size() > kFewEntries) device_.fence();
}

// The rows of a cluster may lie in any bands.
void SumFold::add(const NearPartials& partials) {
  evaluated_ = false;
  touched_.assign(bands(), true);
  with_cell(recipe_.reduce, [&](auto cell) {
    using Cell = decltype(cell);
    const GatherSegments<Cell> gather{reinterpret_cast<Cell*>(cells_.data()), layout_, partials, column_sign()};
    device_.for_each("sum::gather_segments", gather.threads(), gather);
  });
}

State SumFold::save_bands(Tiles some) {
  std::vector<std::int64_t> saved;
  for (std::int64_t band = some.first; band < some.end; ++band) {
    if (touched_[band]) saved.push_back(band);
  }
  if (std::ssize(saved) == some.count()) {
    const Array cells = cells_.array().slice(some.first * band_words(), some.count() * band_words());
    return {{"bands", Array(std::move(saved))}, {"cells", device_.download(cells)}};
  }

  const Array cells(Type::u64, std::ssize(saved) * band_words());
  for (std::int64_t first = 0, end = 0; first < std::ssize(saved); first = end) {
    while (end < std::ssize(saved) && saved[end] - saved[first] == end - first) ++end;
    const std::int64_t words = (end - first) * band_words();
    device_.copy(cells.slice(first * band_words(), words), cells_.array().slice(saved[first] * band_words(), words));
  }
  return {{"bands", Array(std::move(saved))}, {"cells", cells}};
}

void SumFold::absorb(const State& saved) {
  const Array& numbers = entry(saved, "bands");
  std::int64_t before = -1;
  for (const std::int64_t band : numbers.as<const std::int64_t>()) {
    if (band <= before || band >= bands()) refuse("the saved sums name rows that the table does not have");
    before = band;
  }
  const Array& words = entry(saved, "cells", numbers.size() * band_words());
  if (numbers.size() == 0) return;

  with_cell(recipe_.reduce, [&](auto cell) {
    using Cell = decltype(cell);
    const std::int64_t band_cells = layout_.cells * kBandRows;
    const std::int64_t count = numbers.size() * band_cells;
    const auto* cells = reinterpret_cast<const Cell*>(words.as<const std::uint64_t>().data());
    for (std::int64_t k = 0; k < count; ++k) {
      if (!cells[k].valid()) refuse("the saved sums are damaged");
    }
    const Array device_words = device_.upload("sum::saved_cells", words);
    const Array device_numbers = device_.upload("sum::saved_bands", numbers);
    device_.for_each(
        "sum::merge_bands", count,
        MergeBands<Cell>{reinterpret_cast<Cell*>(cells_.data()), static_cast<const Cell*>(device_words.data()),
                         device_numbers.data_if<std::int64_t>(), band_cells});
    device_.fence();
  });
  for (const std::int64_t band : numbers.as<const std::int64_t>()) touched_[band] = true;
  evaluated_ = false;
}

void SumFold::evaluate() {
  if (evaluated_) return;
  if (any_not_finite_) device_.clear(run_sums_);
  const std::int64_t runs = run_sums_.size() - 1;
  with_cell(recipe_.reduce, [&](auto cell) {
    using Cell = decltype(cell);
    // Under swap and plus every pair has reached two rows.
    const bool twice = recipe_.one_set && recipe_.mirror != Mirror::minus;
    device_.for_each("sum::finish_cells", bands() * layout_.cells * kBandRows,
                     FinishCells<Cell>{.cells = reinterpret_cast<const Cell*>(cells_.data()),
                                       .layout = layout_,
                                       .sign = recipe_.reduce == Reduce::min ? -1.0 : 1.0,
                                       .takes_infinity = recipe_.reduce != Reduce::sum,
                                       .values = values_.data(),
                                       .shares = runs > 0 ? shares_.data() : nullptr,
                                       .share_weight = twice ? 0.5 : 1.0,
                                       .not_finite = run_sums_.data() + runs});
  });
  device_.for_each("sum::add_runs", runs, AddRuns{shares_.data(), recipe_.rows, run_sums_.data()});

  // The host takes the top of the tree, and the last number is the flag of FinishCells.
  constexpr std::int64_t kMostForHost = 4096;
  Buffer<double> level = run_sums_;
  std::int64_t length = AddRuns::runs(recipe_.rows);
  if (length > 1 && runs > kMostForHost) {
    level = device_.allocate<double>("sum::run_sums", AddRuns::runs(length) * total_count() + 1);
    device_.for_each("sum::add_runs", level.size() - 1, AddRuns{run_sums_.data(), length, level.data()});
    device_.copy(level.data() + level.size() - 1, Place::device, run_sums_.data() + runs, Place::device, 1);
    length = AddRuns::runs(length);
  }
  std::vector<double> sums(level.size());
  device_.copy(sums.data(), Place::host, level.data(), Place::device, level.size());
  any_not_finite_ = sums.back() != 0;
  sums.pop_back();
  add_up(std::move(sums), length);
  evaluated_ = true;
}

void SumFold::add_up(std::vector<double> sums, std::int64_t length) {
  for (; length > 1; length = AddRuns::runs(length)) {
    std::vector<double> above(AddRuns::runs(length) * total_count());
    for (std::int64_t run = 0; run < std::ssize(above); ++run) AddRuns{sums.data(), length, above.data()}(run);
    sums = std::move(above);
  }
  totals_ = std::move(sums);
}

std::vector<Array> SumFold::columns() const {
  std::vector<Array> columns(layout_.channels);
  for (int k = 0; k < layout_.channels; ++k) columns[k] = values_.slice(k * recipe_.rows, recipe_.rows);
  return columns;
}

std::optional<std::int64_t> SumFold::first_nonfinite_row() {
  evaluate();
  if (!any_not_finite_) return std::nullopt;
  std::int64_t first = recipe_.rows;
  for (const Array& on_device : columns()) {
    const Array column = device_.download(on_device);
    for (std::int64_t row = 0; row < first; ++row) {
      if (is_nonfinite(real_at(column, row), recipe_.reduce)) first = row;
    }
  }
  return first;
}

// A job's own check names the pair. This catches what only shows in the totals, or when parts are merged.
void SumFold::check_finite(std::optional<std::int64_t> nonfinite_row) const {
  if (recipe_.allow_nonfinite) return;
  if (nonfinite_row) refuse("the result of row {} is not finite{}", *nonfinite_row, precision_advice(recipe_.single));
  for (int k = 0; k < total_count(); ++k) {
    if (!std::isfinite(totals_[k])) refuse("the total of {} is too large for a double", recipe_.fields[k]);
  }
}

void SumFold::finish() { check_finite(first_nonfinite_row()); }

Result SumFold::outline_with(std::optional<std::int64_t> nonfinite_row) const {
  Result result{.shape = {.layout = Layout::rows, .records = recipe_.rows}};
  for (const std::string& name : without_bare(recipe_.fields, recipe_)) {
    result.shape.fields.push_back({.name = name, .type = recipe_.single ? Type::f32 : Type::f64});
  }
  if (!totals_.empty()) result.totals = Array(totals_);
  result.shape.totals.assign(recipe_.fields.begin(), recipe_.fields.begin() + total_count());
  if (nonfinite_row) {
    result.warnings.push_back(fmt::format("some results are not finite, the first in row {}{}", *nonfinite_row,
                                          precision_advice(recipe_.single)));
  }
  return result;
}

Result SumFold::result() {
  Result result = outline_with(first_nonfinite_row());
  result.columns = finish_rows({0, recipe_.rows});
  return result;
}

RowPieces SumFold::pieces(int ranks) const {
  return RowPieces::for_ranks(recipe_.rows, band_words() * 8 / kBandRows, ranks, kBandRows);
}

State SumFold::save_rows(RowRange rows) {
  const State saved = save_bands(runs_of(rows, kBandRows));
  return entry(saved, "bands").size() > 0 ? saved : State{};
}

void SumFold::clear_rows(RowRange rows) {
  const Tiles some = runs_of(rows, kBandRows);
  device_.clear(Buffer<std::uint64_t>(cells_.data() + some.first * band_words(), some.count() * band_words(), {}));
  std::fill_n(touched_.begin() + some.first, some.count(), false);
  evaluated_ = false;
}

// The totals are a tree of fixed shape, whose lowest level is all that an owner adds up.
State SumFold::summarize(RowRange own) {
  static_assert(kBandRows % AddRuns::kRun == 0);
  State summary;
  if (const auto row = first_nonfinite_row()) summary["nonfinite_row"] = Array::scalar(*row);
  const Tiles runs = runs_of(own, AddRuns::kRun);
  for (int k = 0; k < total_count(); ++k) {
    const std::int64_t first = k * AddRuns::runs(recipe_.rows) + runs.first;
    summary[std::to_string(k)] = device_.download(run_sums_.array().slice(first, runs.count()));
  }
  return summary;
}

Result SumFold::outline(const std::vector<State>& summaries) {
  if (summaries.empty()) return outline_with(std::nullopt);
  std::vector<double> sums;
  for (int k = 0; k < total_count(); ++k) {
    for (const State& summary : summaries) {
      const auto own = entry(summary, std::to_string(k)).as<const double>();
      sums.insert(sums.end(), own.begin(), own.end());
    }
  }
  add_up(std::move(sums), AddRuns::runs(recipe_.rows));
  const auto first = std::ranges::find_if(summaries, [](const State& one) { return one.contains("nonfinite_row"); });
  std::optional<std::int64_t> nonfinite_row;
  if (first != summaries.end()) nonfinite_row = scalar<std::int64_t>(*first, "nonfinite_row");
  check_finite(nonfinite_row);
  return outline_with(nonfinite_row);
}

std::vector<Array> SumFold::finish_rows(RowRange rows) {
  std::vector<Array> some = without_bare(columns(), recipe_);
  for (Array& column : some) column = column.slice(rows.first, rows.count());
  return some;
}

std::unique_ptr<Fold> restore_sum_fold(const Context& context, const State& recipe) {
  auto fold = std::make_unique<SumFold>(device_of(context), SumRecipe::restore(recipe));
  fold->allocate(0);
  return fold;
}

}  // namespace everypair::detail
