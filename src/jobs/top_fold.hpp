// The result of `top`: the best rows so far, with their scores and other columns.
#pragma once
#include "everypair/jobs/best_fold.hpp"
#include "everypair/jobs/top_job.hpp"

namespace everypair::detail {

// Shown columns are looked up in the work's source when the fold is saved or read. A fold that was made from a recipe
// has no source, and keeps those that it absorbs.
class TopFold final : public BestFold {
 public:
  TopFold(const Device& device, const RowWork& work, const TopOptions& options);
  TopFold(const Device& device, const State& recipe);

  double sign() const { return ranking_.sign; }
  std::int64_t nans() const { return nans_; }

  void add_nans(std::int64_t count) { nans_ += count; }

  // Both lie on the device, and are as long as `sorted`.
  void list_into(const Array& rows, const Array& scores);

  State recipe() const override;
  State save() override;
  void absorb(const State& saved) override;
  void clear() override;
  Result result() override;

 private:
  struct Ranking {
    std::int64_t k;
    double sign;   // cost = sign * score
    double limit;  // higher costs are dropped
    double keep;   // lower costs are all kept
  };

  static Ranking ranking_of(const TopOptions& options, Type real);
  TopFold(const Device& device, const Ranking& ranking, Shape shape);

  std::vector<Array> rows_and_scores();  // on the device
  std::vector<Array> columns_on_host();
  void read_shown(std::vector<Array>& columns) const;
  void recall_shown(std::vector<Array>& columns) const;

  const RowWork* work_ = nullptr;
  Shape shape_;
  Ranking ranking_;
  std::int64_t nans_ = 0;
  std::vector<std::vector<Array>> absorbed_;  // without a source: sets of columns in which the kept rows are found
};

}  // namespace everypair::detail
