// The best candidates so far, and what a new one must beat.
#pragma once
#include "everypair/core/best_k.hpp"
#include "everypair/jobs/top_job.hpp"
#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {

// Shown columns are looked up in the work's source when the fold is saved or read. A fold that was made from a recipe
// has no source, and keeps those that it absorbs.
class TopFold final : public Fold {
 public:
  TopFold(const RowWork& work, const TopOptions& options);
  explicit TopFold(const State& recipe);

  std::int64_t k() const { return k_; }
  double sign() const { return sign_; }
  std::int64_t nans() const { return nans_; }

  // Nothing worse than this can be in the result.
  Candidate bar() { return bar_from(best_.last().value_or(threshold_)); }

  // The same, given the K-th best of any candidates.
  Candidate bar_from(const Candidate& kth) const { return std::min(threshold_, std::max(kth, keep_)); }

  void offer(const Candidate& candidate) {
    best_.offer(candidate);
    if (candidate < keep_) sure_.push_back(candidate);
  }

  void add_nans(std::int64_t count) { nans_ += count; }

  State recipe() const override;
  State save() override;
  void absorb(const State& saved) override;
  void clear() override;
  void finish() override;
  Result result() override;

 private:
  std::vector<Candidate> kept();
  std::vector<Array> columns_of(const std::vector<Candidate>& candidates) const;
  void read_shown(std::vector<Array>& columns) const;
  void recall_shown(std::vector<Array>& columns) const;

  const RowWork* work_ = nullptr;
  Shape shape_;
  std::int64_t k_;
  double sign_;
  Candidate threshold_;
  Candidate keep_;  // all that is better than this is kept

  std::vector<Candidate> sure_;  // better than `keep_`: the result, where they are K or more
  BestK<Candidate> best_;
  std::int64_t nans_ = 0;
  std::vector<std::vector<Array>> absorbed_;  // without a source: sets of columns in which the kept rows are found
  std::vector<Candidate> finished_;
};

}  // namespace everypair::detail
