// Leader clusters (Hartigan, 1975), also called sphere exclusion: the rows are taken in their own order, or by a
// preference. Nothing is counted first, so a sweep ends where its buffer of edges is full, and the next aims as far.
#include <algorithm>
#include <cmath>

#include "everypair/core/amounts.hpp"
#include "everypair/jobs/search/open_rows.hpp"
#include "everypair/jobs/search/sequence.hpp"

namespace everypair::detail {
namespace {

class LeaderJob final : public SearchSequence {
 public:
  LeaderJob(const Context& context, const Comparison& comparison, const Array& preferences)
      : SearchSequence(context, comparison, {{"method", Array::text("leader")}, {"prefer", preferences}}),
        preferences_(preferences) {}

  Needs needs() const override { return needs_beside(EdgeJob(device_, comparison_, 1, 0), 32, 16 * rows()); }

 private:
  static State with_aim(State state, std::int64_t leading) {
    state["leading"] = Array::scalar(leading);
    return state;
  }

  State first_state() const override {
    OpenRows open{all_rows(rows()), all_rows(rows())};
    if (const double* const liked = preferences_.data_if<double>()) {
      std::stable_sort(open.rows.begin(), open.rows.end(),
                       [&](RowNumber a, RowNumber b) { return liked[a] > liked[b]; });
    }
    return with_aim(open.save(), rows());
  }

  std::unique_ptr<Job> search_from(const State& state) override {
    open_ = OpenRows::restore(state, rows());
    const std::int64_t count = std::ssize(open_.rows);
    if (count <= 1) {
      set_result(open_.result());
      return nullptr;
    }
    const std::int64_t leading = std::min(saved_number(state, "leading", 1, 4 * rows()), count - 1);
    return std::make_unique<EdgeJob>(device_, subset_of(device_, comparison_, open_.rows), leading,
                                     comparison_.buffer.value_or(EdgeJob::usual_edges(count)));
  }

  State after(Fold& fold) override {
    auto& edges = static_cast<EdgeFold&>(fold);
    open_.settle(edges);
    return with_aim(open_.save(), 4 * edges.leading());
  }

  Array preferences_;
  OpenRows open_;
};

}  // namespace

std::unique_ptr<Job> make_leader_job(const Context& context, const Comparison& comparison, const Array& preferences) {
  need_undirected_limit(comparison);
  if (preferences.size() == 0) return std::make_unique<LeaderJob>(context, comparison, Array());
  if (preferences.size() != comparison.input.count()) {
    refuse("--prefer has {}, but the input has {}", counted(preferences.size(), "value"),
           counted(comparison.input.count(), "row"));
  }
  if (std::ranges::any_of(preferences.as<const double>(), [](double value) { return std::isnan(value); })) {
    refuse("--prefer holds NaN");
  }
  return std::make_unique<LeaderJob>(context, comparison, preferences);
}

}  // namespace everypair::detail
