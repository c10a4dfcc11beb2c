// DBSCAN (Ester and others, 1996) as three searches, none of which stores an edge: counts find the core rows, their
// components are the clusters, and each other row with a neighbour joins its nearest core row.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/search_job.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kNoise = -1;

enum Stage : std::uint8_t { kCounting, kJoiningCores, kJoiningBorders, kDone };

// What the sweeps so far have found.
struct Labelling {
  std::int64_t stage = kCounting;
  std::vector<RowNumber> cores;
  std::vector<RowNumber> others;  // that have a neighbour
  std::vector<std::int64_t> clusters;

  State save() const {
    return {{"stage", Array::scalar(stage)},
            {"cores", Array(cores)},
            {"others", Array(others)},
            {"clusters", Array(clusters)}};
  }

  static Labelling restore(const State& saved, std::int64_t rows) {
    const auto numbers = [&]<class Number>(const char* name, std::int64_t size, Number least) {
      const auto values = entry(saved, name, size).as<const Number>();
      if (std::ranges::any_of(values, [&](Number row) { return row < least || row >= rows; })) {
        refuse("the saved state has a row that cannot be");
      }
      return std::vector(values.begin(), values.end());
    };
    return {saved_number(saved, "stage", kJoiningCores, kDone), numbers("cores", -1, RowNumber{0}),
            numbers("others", -1, RowNumber{0}), numbers("clusters", rows, kNoise)};
  }
};

// Of a sweep with no tiles, which ends the job.
struct FinishedFold final : Fold {
  Array clusters;

  State recipe() const override { return {}; }
  State save() override { return {}; }
  void absorb(const State& /*saved*/) override {}
  void clear() override {}
  Result result() override {
    return {{Layout::rows, {{"cluster", Type::i64, Role::input_row}}, clusters.size()}, {clusters}};
  }
};

class DbscanJob final : public Job {
 public:
  DbscanJob(const Context& context, const Comparison& comparison, std::int64_t min_samples)
      : context_(context),
        comparison_(comparison),
        min_samples_(min_samples),
        search_(make_count_job(context, comparison)) {}

  // The later searches are of copies of some rows, with a list of candidates for each.
  Needs needs() const override {
    const Needs counting = search_->needs();
    const std::int64_t more = comparison_.input.bytes() + 384 * rows();
    return {counting.host + more, kOnHost ? 0 : counting.device + more, counting.output};
  }

  void load() override { search_->load(); }
  Plan plan() override { return search_->plan(); }
  double work_before(std::int64_t tile) const override {
    return search_ ? search_->work_before(tile) : Job::work_before(tile);
  }
  bool is_exact() const override { return !comparison_.formula; }

  State identity() override {
    State identity = search_->identity();
    identity["min_samples"] = Array::scalar(min_samples_);
    return identity;
  }

  void run(Tiles batch, Sink* sink) override { search_->run(batch, sink); }
  void flush() override {
    if (search_) search_->flush();
  }
  Fold& fold() override { return search_ ? search_->fold() : finished_; }

  // Nothing where the first search spares no pair.
  std::optional<std::uint64_t> pairs_evaluated() const override {
    if (!search_ || !evaluated_before_) return evaluated_before_;
    const std::optional<std::uint64_t> now = search_->pairs_evaluated();
    if (!now && labelling_.stage == kCounting) return std::nullopt;
    return *evaluated_before_ + now.value_or(0);
  }

  State conclude() override {
    if (!search_) return {};
    search_->fold().finish();
    const Array column = device_of(context_).download(search_->fold().result().columns.front());
    const auto found = column.as<const std::int64_t>();
    Labelling next = labelling_;
    if (next.stage == kCounting) next.clusters.assign(rows(), kNoise);
    for (RowNumber n = 0; n < found.size(); ++n) {
      if (next.stage == kJoiningCores) {
        next.clusters[next.cores[n]] = next.cores[found[n]];
      } else if (next.stage == kJoiningBorders) {
        if (found[n] >= 0) next.clusters[next.others[n]] = next.clusters[next.cores[found[n]]];
      } else if (found[n] >= min_samples_ - 1) {
        next.cores.push_back(n);
      } else if (found[n] > 0) {
        next.others.push_back(n);
      }
    }
    ++next.stage;
    if (next.cores.empty() || (next.stage == kJoiningBorders && next.others.empty())) next.stage = kDone;
    return next.save();
  }

  Plan plan_next(const State& carried) override {
    evaluated_before_ = pairs_evaluated();
    search_.reset();
    labelling_ = Labelling::restore(carried, rows());
    if (labelling_.stage == kDone) {
      finished_.clusters = Array(std::move(labelling_.clusters));
      return {};
    }
    const Device device = device_of(context_);
    if (labelling_.stage == kJoiningCores) {
      search_ = make_components_job(context_, subset_of(device, comparison_, labelling_.cores));
    } else {
      search_ = make_knn_job(context_, subset_of(device, comparison_, labelling_.cores, labelling_.others), 1);
    }
    search_->load();
    return search_->plan();
  }

 private:
  std::int64_t rows() const { return comparison_.input.count(); }

  Context context_;
  Comparison comparison_;
  std::int64_t min_samples_;
  Labelling labelling_;
  std::unique_ptr<Job> search_;
  std::optional<std::uint64_t> evaluated_before_ = 0;
  FinishedFold finished_;
};

}  // namespace

std::unique_ptr<Job> make_dbscan_job(const Context& context, const Comparison& comparison, std::int64_t min_samples) {
  need_undirected_limit(comparison);
  if (min_samples < 1) refuse("a core row needs at least 1 sample, itself, not {}", min_samples);
  return std::make_unique<DbscanJob>(context, comparison, min_samples);
}

}  // namespace everypair::detail
