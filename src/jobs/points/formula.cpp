// The pair source of a formula: it lists the pairs of some blocks, has the loop of the formula's sums evaluate them,
// and offers each value. Nothing is filtered. Bound by gathering each pair's terms.
#include "everypair/jobs/points/formula.hpp"

#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/points/listed_formula.hpp"
#include "everypair/jobs/points/source.hpp"
#include "everypair/jobs/search/skip_arrays.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kFormulaTileSide = 512;
constexpr int kFormulaStripRows = ListedFormula::kStripPairs / points::kBlockColumns;
constexpr std::int64_t kMostFormulaPairs = kOnHost ? 1 << 17 : 1 << 22;
constexpr std::int64_t kFormulaBatchPairs = kOnHost ? 1 << 19 : 1 << 26;  // for a thread, or for a GPU

PointSet rows_of_terms(const SumProblem& problem, std::int64_t rows, bool as_i, bool as_j) {
  const std::int64_t width = problem.kernel.row_terms + problem.kernel.column_terms + 1;
  std::vector<double> values(rows * width);
  const auto fill = [&](const std::vector<Array>& terms, std::int64_t place) {
    for (const Array& term : terms) {
      const auto given = term.as<const double>();
      for (std::int64_t row = 0; row < rows; ++row) values[row * width + place] = given[given.size() > 1 ? row : 0];
      ++place;
    }
  };
  if (as_i) fill(problem.row_terms, 0);
  if (as_j) fill(problem.column_terms, problem.kernel.row_terms);
  for (std::int64_t row = 0; row < rows; ++row) values[row * width + width - 1] = static_cast<double>(row);
  return {rows, width, Array(std::move(values))};
}

class FormulaSource final : public PairSource {
 public:
  FormulaSource(const Device& device, const Comparison& comparison)
      : device_(device),
        comparison_(comparison),
        kernel_(comparison.formula->kernel),
        skips_(comparison),
        tiles_{comparison.rows().count(), comparison.input.count(), kFormulaTileSide, kFormulaTileSide,
               comparison.meets_each_pair_once()},
        pairs_{.each_pair_once = tiles_.one_set, .width = comparison.width(), .scale = scoring_of(comparison).scale()} {
    pairs_.max_score = comparison.max_distance ? pairs_.scale.score(*comparison.max_distance) : pairs_.scale.worst();
  }

  Score max_score() const override { return pairs_.max_score; }

  std::int64_t bytes() const override {
    const std::int64_t rows = comparison_.input.bytes() + (comparison_.queries ? comparison_.queries->bytes() : 0);
    return (kOnHost ? 1 : 2) * rows + skips_.bytes() + (has_strips() ? 0 : 24 * most_listed());
  }

  void load() override {
    input_ = upload(comparison_.input);
    queries_ = comparison_.queries ? upload(*comparison_.queries) : input_;
    const bool joins = comparison_.is_subset && comparison_.queries;
    both_ = joins ? joined(input_, queries_) : input_;
    formula_.emplace(device_, *comparison_.formula, joins ? both_ : queries_, both_);
    if (joins) pairs_.first_query = static_cast<RowNumber>(input_.rows);

    skips_.upload(device_);
    first_nan_ = device_.allocate<std::uint64_t>("formula::first_nan", 1);
    device_.clear(first_nan_, 0xFF);
    if (comparison_.is_subset) pairs_.numbers = both_.values.data_if<double>() + pairs_.width - 1;
    pairs_.skips = skips_.view();
    pairs_.first_nan = first_nan_.data();
    if (has_strips()) return;
    listed_ = device_.allocate<ListedPair>("formula::pairs", most_listed());
    values_ = device_.allocate<double>("formula::values", 2 * most_listed());
  }

  EnginePlan plan() override {
    const std::int64_t pairs = kFormulaBatchPairs * (kOnHost ? device_.concurrency() : 1);
    return {.kernel = has_strips() ? "formula" : "portable",
            .tiles = tiles_.count(),
            .first_batch = pairs / (std::min(tiles_.rows, tiles_.height) * tiles_.width),
            .tiling = fmt::format("formula, {}", kFormulaTileSide),
            .stripe_rows = pairs / tiles_.columns + 1};
  }

  void run(const Region& region, const Reducer& reducer) override {
    const AnyReducer target(reducer);
    const auto meet = [&](const points::Blocks& blocks) {
      has_strips() ? run_strips(blocks, target) : run_portably(blocks, target);
    };
    if (region.tiles.count() > 0) meet(points::Blocks(tiles_, region.tiles.first, region.tiles.end));
    for (const Patch& patch : region.patches) meet(points::Blocks(patch));
    const std::uint64_t pair = device_.download(first_nan_.array()).as<const std::uint64_t>()[0];
    if (pair != points::FormulaPairs::kNoPair) refuse_nan(i_of(pair), j_of(pair));
  }

  State identity() const override {
    State identity = shared_identity(comparison_, Metric::formula, pairs_.max_score, skips_.identity(device_),
                                     [&](const RowSet& rows) { return points_identity(device_, rows.points()); });
    identity.insert(comparison_.formula->identity.begin(), comparison_.formula->identity.end());
    return identity;
  }

  Comparison on_device() const override { return with_rows(comparison_, input_, queries_); }

  Array own_scores() const override {
    const Array values = own_values();
    std::vector<Score> scores;
    scores.reserve(values.size());
    for (const double value : values.as<const double>()) {
      if (std::isnan(value)) refuse_nan(scores.size(), scores.size());
      scores.push_back(pairs_.scale.score(value));
    }
    return device_.upload("formula::own_scores", Array(std::move(scores)));
  }

  Array own_values() const {
    const std::int64_t rows = input_.rows;
    std::vector<RowNumber> numbers(2 * rows);
    for (std::int64_t n = 0; n < 2 * rows; ++n) numbers[n] = static_cast<RowNumber>(n / 2);
    const Array listed = device_.upload("formula::pairs", Array(std::move(numbers)));
    const auto values = device_.allocate<double>("formula::values", 2 * rows);
    formula_->evaluate(static_cast<const ListedPair*>(listed.data()), rows, values.data());
    Array own(Type::f64, rows);
    device_.copy(own, values.array().slice(0, rows));
    return own;
  }

 private:
  bool has_strips() const { return kOnHost && !kernel_.launches && !comparison_.portable; }
  std::int64_t block_height() const { return std::min<std::int64_t>(points::kBlockRows, tiles_.rows); }
  std::int64_t block_places() const { return block_height() * points::kBlockColumns; }
  std::int64_t most_listed() const {
    const std::int64_t blocks =
        4 * ceil_div(tiles_.rows, points::kBlockRows) * ceil_div(tiles_.columns, points::kBlockColumns);
    return std::min(blocks, kMostFormulaPairs / block_places()) * block_places();
  }

  PointSet upload(const RowSet& rows) const {
    PointSet set = rows.points();
    set.values = device_.upload("formula::rows", set.values);
    return set;
  }

  PointSet joined(const PointSet& first, const PointSet& second) const {
    const Array values = device_.allocate("formula::rows", Type::f64, first.values.size() + second.values.size());
    device_.copy(values.slice(0, first.values.size()), first.values);
    device_.copy(values.slice(first.values.size(), second.values.size()), second.values);
    return {first.rows + second.rows, first.dimensions, values};
  }

  void run_strips(const points::Blocks& blocks, const AnyReducer& reducer) const {
    const std::int64_t count = blocks.count();
    const auto each_pair = [](const Patch& strip, const auto& action) {
      for (auto i = static_cast<RowNumber>(strip.first_row); i < strip.end_row; ++i) {
        for (auto j = static_cast<RowNumber>(strip.first_column_of(i)); j < strip.end_column; ++j) action(i, j);
      }
    };
    formula_->on_host_threads(count, [&](const auto& next) {
      const points::FormulaPairs pairs = pairs_;
      std::vector<ListedPair> listed(ListedFormula::kStripPairs);
      std::vector<double> values(2 * listed.size());
      for (std::int64_t n = next(); n < count && !reducer.overflowed(); n = next()) {
        const Patch block = blocks[n];
        for (Patch strip = block; strip.first_row < block.end_row; strip.first_row += kFormulaStripRows) {
          strip.end_row = std::min(strip.first_row + kFormulaStripRows, block.end_row);
          std::int64_t size = 0;
          each_pair(strip, [&](RowNumber i, RowNumber j) { listed[size++] = pairs.listed(i, j); });
          formula_->evaluate_here(listed.data(), size, values.data());
          const double* value = values.data();
          each_pair(strip, [&](RowNumber i, RowNumber j) { pairs.offer(reducer, i, j, *value++); });
        }
      }
    });
  }

  void run_portably(const points::Blocks& blocks, const AnyReducer& reducer) const {
    const std::int64_t at_once = most_listed() / block_places();
    for (std::int64_t first = 0; first < blocks.count(); first += at_once) {
      const points::FormulaBlocks some{pairs_, blocks.run(first, std::min(at_once, blocks.count() - first)),
                                       block_height()};
      const std::int64_t count = some.blocks.count() * block_places();
      device_.for_each("formula::list", count, points::ListFormulaPairs{some, listed_.data()});
      formula_->evaluate(listed_.data(), count, values_.data());
      device_.for_each("formula::offer", count, points::OfferFormulaValues{some, reducer, values_.data()});
    }
  }

  [[noreturn]] void refuse_nan(std::size_t i, std::size_t j) const {
    if (comparison_.is_subset) {
      const Array terms = device_.download(both_.values);
      const auto number = [&](std::size_t row) { return terms.as<const double>()[(row + 1) * pairs_.width - 1]; };
      refuse("the distance of row {:.0f} and row {:.0f} is NaN; change the formula", number(pairs_.first_query + i),
             number(j));
    }
    if (!comparison_.queries && i == j) refuse("the distance of row {} to itself is NaN", i);
    refuse("the distance of {} {} and row {} is NaN; change the formula, or leave the pair out",
           comparison_.queries ? "query" : "row", i, j);
  }

  Device device_;
  Comparison comparison_;
  const SumKernel& kernel_;
  SkipArrays skips_;
  points::RoundRobin tiles_;
  points::FormulaPairs pairs_;
  PointSet input_;
  PointSet queries_;  // in one set, the input again
  PointSet both_;     // the input, and after it any queries that are of the same set
  std::optional<ListedFormula> formula_;
  Buffer<std::uint64_t> first_nan_;
  Buffer<ListedPair> listed_;
  Buffer<double> values_;
};

}  // namespace

PairWeight weight_of(const SumProblem& problem) {
  // Zeros stand in for the functor's bytes that are missing. It may point to what the problem's array owns.
  Array functor = problem.functor;
  if (std::ssize(functor.bytes()) < problem.kernel.functor_bytes) {
    functor = Array(std::vector<std::uint8_t>(problem.kernel.functor_bytes));
    std::ranges::copy(problem.functor.bytes(), functor.bytes().begin());
  }
  const State identity{{"formula", Array::text(problem.formula)},
                       {"parameters", problem.functor_sample.value_or(problem.functor)}};
  PairWeight weight{{problem.kernel, functor, identity},
                    problem.fields,
                    rows_of_terms(problem, problem.rows, !problem.queries, true)};
  if (problem.queries) weight.queries = rows_of_terms(problem, *problem.queries, true, false);
  return weight;
}

void set_distance_formula(const SumProblem& problem, bool is_symmetric, Comparison& comparison) {
  const PairWeight bound = weight_of(problem);
  comparison.metric = Metric::formula;
  comparison.formula = std::make_shared<DistanceFormula>(DistanceFormula{bound.formula, is_symmetric});
  comparison.input = bound.input;
  if (bound.queries) comparison.queries = *bound.queries;
}

std::unique_ptr<PairSource> make_formula_source(const Device& device, const Comparison& comparison) {
  return std::make_unique<FormulaSource>(device, comparison);
}

Array own_distances(const Context& context, const Comparison& comparison) {
  FormulaSource source(device_of(context), comparison);
  source.load();
  return source.own_values();
}

}  // namespace everypair::detail
