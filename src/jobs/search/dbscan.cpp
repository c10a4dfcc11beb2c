// DBSCAN (Ester and others, 1996) as three searches, none of which stores an edge: counts find the core rows, their
// components are the clusters, and each other row with a neighbour joins its nearest core row.
#include "everypair/jobs/search/sequence.hpp"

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

  State save() && {
    return {{"stage", Array::scalar(stage)},
            {"cores", Array(std::move(cores))},
            {"others", Array(std::move(others))},
            {"clusters", Array(std::move(clusters))}};
  }

  static Labelling restore(const State& saved, std::int64_t rows) {
    return {saved_number(saved, "stage", kCounting, kDone), saved_rows(saved, "cores", -1, rows),
            saved_rows(saved, "others", -1, rows), saved_rows(saved, "clusters", rows, rows, kNoise)};
  }
};

class DbscanJob final : public SearchSequence {
 public:
  DbscanJob(const Context& context, const Comparison& comparison, std::int64_t min_samples)
      : SearchSequence(context, comparison, {{"min_samples", Array::scalar(min_samples)}}), min_samples_(min_samples) {}

  // The last search has a list of candidates for each row.
  Needs needs() const override { return needs_beside(*make_knn_job(context_, comparison_, 1), 48, 16 * rows()); }

 private:
  State first_state() const override { return Labelling{.clusters = std::vector(rows(), kNoise)}.save(); }

  std::unique_ptr<Job> search_from(const State& state) override {
    labelling_ = Labelling::restore(state, rows());
    switch (labelling_.stage) {
      case kCounting: return make_count_job(context_, comparison_);
      case kJoiningCores: return make_components_job(context_, subset_of(device_, comparison_, labelling_.cores));
      case kJoiningBorders:
        return make_knn_job(context_, subset_of(device_, comparison_, labelling_.cores, labelling_.others), 1);
      default: set_result(cluster_result(Array(std::move(labelling_.clusters)))); return nullptr;
    }
  }

  State after(Fold& fold) override {
    const Array column = columns_of(fold).front();
    const auto found = column.as<const std::int64_t>();
    Labelling& next = labelling_;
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
    return std::move(next).save();
  }

  std::int64_t min_samples_;
  Labelling labelling_;
};

}  // namespace

std::unique_ptr<Job> make_dbscan_job(const Context& context, const Comparison& comparison, std::int64_t min_samples) {
  need_undirected_limit(comparison);
  if (min_samples < 1) refuse("a core row needs at least 1 sample, itself, not {}", min_samples);
  return std::make_unique<DbscanJob>(context, comparison, min_samples);
}

}  // namespace everypair::detail
