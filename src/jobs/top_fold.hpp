// The result of `top`: the best candidates so far, and the other columns of their rows.
#pragma once
#include "everypair/jobs/shortlist.hpp"
#include "everypair/jobs/top_job.hpp"

namespace everypair::detail {

// Shown columns are looked up in the work's source when the fold is saved or read. A fold that was made from a recipe
// has no source, and keeps those that it absorbs.
class TopFold final : public Fold {
 public:
  TopFold(const Device& device, const RowWork& work, const TopOptions& options);
  TopFold(const Device& device, const State& recipe);

  std::int64_t k() const { return k_; }
  double sign() const { return sign_; }
  std::int64_t nans() const { return nans_; }
  Shortlist& best() { return best_; }

  void add_nans(std::int64_t count) { nans_ += count; }

  State recipe() const override;
  State save() override;
  void absorb(const State& saved) override;
  void clear() override;
  void finish() override;
  Result result() override;

 private:
  std::vector<Array> columns_of(const std::vector<Candidate>& candidates) const;
  void read_shown(std::vector<Array>& columns) const;
  void recall_shown(std::vector<Array>& columns) const;

  const RowWork* work_ = nullptr;
  Shape shape_;
  std::int64_t k_;
  double sign_;
  Candidate limit_;
  Candidate keep_;  // all that is better than this is kept

  Shortlist best_;
  std::int64_t nans_ = 0;
  std::vector<std::vector<Array>> absorbed_;  // without a source: sets of columns in which the kept rows are found
};

}  // namespace everypair::detail
