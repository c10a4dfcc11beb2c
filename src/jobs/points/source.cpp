// The pair source of points: it brings the rows and the skips to the device, checks them, and chooses the engine.
#include "everypair/jobs/points/source.hpp"

#include "everypair/jobs/points/rows.hpp"
#include "everypair/jobs/search/skip_arrays.hpp"
#include "everypair/kernels/points/engine.hpp"
#include "everypair/kernels/points/tree/engine.hpp"

namespace everypair::detail {
namespace {

struct PreparedPoints final : PreparedInput {
  Metric metric{};
  PointSet given;  // by which the input is known again
  PointRows rows;
  double largest = 0;
  std::shared_ptr<const points::PackedSide> in_order;
  std::shared_ptr<const points::PackedSide> scattered;
  std::shared_ptr<const points::OwnedTree> tree;  // in place of those two
};

std::shared_ptr<const PreparedPoints> prepared_points(const Comparison& comparison) {
  auto prepared = std::dynamic_pointer_cast<const PreparedPoints>(comparison.prepared);
  const PointSet& input = comparison.input.points();
  const bool serves = prepared && prepared->metric == comparison.metric && comparison.point_loops == nullptr &&
                      prepared->given.values.data() == input.values.data() && prepared->given.rows == input.rows &&
                      prepared->given.dimensions == input.dimensions && space_kind(comparison).is_open();
  return serves ? prepared : nullptr;
}

// All but the pointers and the skips.
points::Pairs describe_points(const Comparison& comparison, bool scattered) {
  const ScoreScale scale = scoring_of(comparison).scale();
  const std::optional<double> limit = point_limit(comparison);
  points::Pairs pairs{.queries = {comparison.rows().count()},
                      .input = {comparison.input.count()},
                      .dimensions = comparison.sky ? 3 : comparison.width(),
                      .metric = comparison.metric,
                      .one_set = !comparison.queries,
                      .scale = scale,
                      .max_score = limit ? scale.score(*limit) : scale.worst(),
                      .space = space_kind(comparison)};
  if (scattered) pairs.input.stride = points::scattering_stride(pairs.input.rows);
  if (pairs.one_set) pairs.queries.stride = pairs.input.stride;
  return pairs;
}

void point_at(const PointRows& rows, points::Side& side) {
  const std::uint64_t stride = side.stride;
  side = rows.side();
  side.stride = stride;
}

struct OwnPointScores {
  points::Pairs pairs;
  Score* scores;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const auto row = static_cast<RowNumber>(n);
    const double cosine = pairs.input.square(row) > 0 ? 1 : 0;  // and for a distance, 0
    scores[row] = pairs.scale.score(pairs.metric == Metric::dot ? pairs.value(row, row) : cosine);
  }
};

class PointSource final : public PairSource {
 public:
  PointSource(const Device& device, const Comparison& comparison, const Reducer& kind)
      : device_(device),
        comparison_(comparison),
        prepared_(prepared_points(comparison)),
        pairs_(describe_points(comparison, wants_scattering(kind))),
        skips_(comparison),
        kind_(kind),
        may_use_tree_(comparison.point_loops == nullptr &&
                      points::tree_may_pay(pairs_, kind, prepared_ && prepared_->tree)),
        every_pair_({.device = device,
                     .pairs = pairs_,
                     .kind = kind,
                     .loops = chosen_loops(),
                     .packed_input = !prepared_               ? nullptr
                                     : wants_scattering(kind) ? prepared_->scattered
                                                              : prepared_->in_order,
                     .filters_any_size = comparison.point_loops != nullptr}) {}

  Score max_score() const override { return pairs_.max_score; }

  std::int64_t bytes() const override {
    const auto of_side = [&](const RowSet& rows) {
      const bool is_there = kOnHost || rows.points().values.place() == Place::device;
      const std::int64_t placed = pairs_.space.is_open() ? 0 : 8 * rows.count() * pairs_.dimensions;
      return (is_there ? 0 : rows.bytes()) + placed + (pairs_.metric == Metric::cosine ? 16 * rows.count() : 0);
    };
    const std::int64_t of_tree = may_use_tree_ ? points::OwnedTree::bytes(pairs_.input.rows, pairs_.dimensions) +
                                                     2 * pairs_.queries.rows * std::int64_t{sizeof(Key)}
                                               : 0;
    return std::max(every_pair_.bytes(), of_tree) + skips_.bytes() + (prepared_ ? 0 : of_side(comparison_.input)) +
           (comparison_.queries ? of_side(*comparison_.queries) : 0);
  }

  // Lists may ask for the rows' own scores at once, so for the cosine these are measured here.
  void load() override {
    input_ = prepared_ ? prepared_->rows : PointRows(device_, comparison_.input.points());
    if (comparison_.queries) queries_ = PointRows(device_, comparison_.queries->points());
    if (pairs_.metric == Metric::cosine) {
      if (!prepared_) input_.measure(device_);
      if (comparison_.queries) queries_.measure(device_);
    }
    if (!pairs_.space.is_open()) {
      space_ = OwnedSpace(device_, comparison_);
      pairs_.space = space_.view();
      input_.place(device_, space_);
      if (comparison_.queries) queries_.place(device_, space_);
    }
    point_at(input_, pairs_.input);
    point_at(comparison_.queries ? queries_ : input_, pairs_.queries);
    skips_.upload(device_);
    pairs_.skips = skips_.view();
    if (!may_use_tree_) every_pair_.load();
  }

  EnginePlan plan() override {
    if (values_reveal_faults()) {
      if (pairs_.queries.type == Type::f64) queries_.check(device_, pairs_.metric, "queries");
      not_finite_ = device_.allocate_pinned("points::not_finite", Type::i32, 1);
      pairs_.not_finite = not_finite_.data_if<int>();
      *pairs_.not_finite = 0;
    } else {
      check_rows();
    }
    if (may_use_tree_ && points::tree_pays(device_, pairs_, kind_)) {
      by_tree_ =
          points::make_tree_engine(device_, pairs_, kind_, chosen_loops(), prepared_ ? prepared_->tree : nullptr);
    } else if (may_use_tree_) {
      every_pair_.load();
    }
    return engine().plan();
  }

  void run(const Region& region, const Reducer& reducer) override {
    engine().run(region, reducer);
    if (pairs_.not_finite == nullptr) return;
    device_.fence();
    if (*pairs_.not_finite != 0) check_rows();
  }

  void flush(const Reducer& reducer) override { engine().flush(reducer); }

  std::optional<std::uint64_t> pairs_evaluated() const override {
    return by_tree_ ? by_tree_->pairs_evaluated() : std::nullopt;
  }

  const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return engine().sort_hits(device, patch, hits, spare, count);
  }

  State identity() const override {
    State identity = shared_identity(comparison_, pairs_.metric, pairs_.max_score, skips_.identity(device_),
                                     [&](const RowSet& rows) { return points_identity(device_, rows.points()); });
    identity.merge(save_space(comparison_));
    return identity;
  }

  Comparison on_device() const override { return with_rows(comparison_, input_.set(), queries_.set()); }

  Array own_scores() const override {
    const auto scores = device_.allocate<Score>("points::own_scores", pairs_.input.rows);
    device_.for_each("points::own_scores", scores.size(), OwnPointScores{pairs_, scores.data()});
    return scores.array();
  }

 private:
  // So that sorted rows are no harder than others for the filter's neighbour lists.
  bool wants_scattering(const Reducer& kind) const {
    return is_one_of<WideLists>(kind) && comparison_.rows().count() > points::kFewQueries;
  }

  Engine& engine() { return by_tree_ ? *by_tree_ : every_pair_; }

  const points::Loops& chosen_loops() const {
    if (comparison_.point_loops != nullptr) return *comparison_.point_loops;
    return comparison_.portable ? points::portable_loops() : points::tuned_loops();
  }

  // With a few queries, a check of its own would take as long as the search. Halves and floats cannot overflow or
  // underflow, and NaN or infinity in a row shows in these metrics' values.
  bool values_reveal_faults() const {
    const bool shows = pairs_.metric != Metric::chebyshev && pairs_.metric != Metric::cosine && pairs_.space.is_open();
    return shows && !may_use_tree_ && !every_pair_.filters() && !pairs_.one_set &&
           pairs_.queries.rows <= points::kFewQueries && pairs_.input.type != Type::f64;
  }

  void check_rows() const {
    double largest = prepared_ ? prepared_->largest : input_.check(device_, pairs_.metric, "input");
    if (comparison_.queries) largest = std::max(largest, queries_.check(device_, pairs_.metric, "queries"));
    if (!comparison_.is_subset) check_largest(largest);
    space_.check(device_, input_.set(), "input");
    if (comparison_.queries) space_.check(device_, queries_.set(), "queries");
  }

  Device device_;
  Comparison comparison_;
  std::shared_ptr<const PreparedPoints> prepared_;
  points::Pairs pairs_;
  SkipArrays skips_;
  Reducer kind_;
  bool may_use_tree_;
  points::PointEngine every_pair_;
  std::unique_ptr<Engine> by_tree_;
  OwnedSpace space_;
  PointRows input_;
  PointRows queries_;  // empty in one set
  Array not_finite_;
};

}  // namespace

Array points_identity(const Device& device, const PointSet& set) {
  return Array(std::vector<std::uint64_t>{static_cast<std::uint64_t>(set.rows),
                                          static_cast<std::uint64_t>(set.dimensions),
                                          checksum(device.download(set.values))});
}

std::unique_ptr<PairSource> make_point_source(const Device& device, const Comparison& comparison, const Reducer& kind) {
  return std::make_unique<PointSource>(device, comparison, kind);
}

std::shared_ptr<const PreparedInput> prepare_points(const Device& device, const Comparison& comparison) {
  const Comparison rows{.input = comparison.input, .metric = comparison.metric};
  points::Pairs pairs = describe_points(rows, false);
  const auto prepared = std::make_shared<PreparedPoints>();
  prepared->metric = rows.metric;
  prepared->given = rows.input.points();
  prepared->rows = PointRows(device, prepared->given);
  prepared->largest = prepared->rows.check(device, rows.metric, "input");
  if (rows.metric == Metric::cosine) prepared->rows.measure(device);
  pairs.input = prepared->rows.side();
  const points::FilterLoops* const unit = points::tuned_loops().filter;
  if (points::may_have_tree(pairs)) {
    prepared->tree = std::make_shared<points::OwnedTree>(device, pairs.input, static_cast<int>(pairs.dimensions));
  } else if (unit != nullptr && points::has_filter(rows.metric)) {
    const points::OwnedFrame frame = points::choose_frame(device, pairs, pairs.input);
    prepared->in_order =
        std::make_shared<points::PackedSide>(pack_side(device, frame.suitable(*unit), pairs, pairs.input, frame, true));
    pairs.input.stride = points::scattering_stride(pairs.input.rows);
    prepared->scattered =
        std::make_shared<points::PackedSide>(pack_side(device, frame.suitable(*unit), pairs, pairs.input, frame, true));
  }
  device.fence();
  return prepared;
}

}  // namespace everypair::detail
