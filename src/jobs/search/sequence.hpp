// A job that is a sequence of searches within one set, each of which the root chooses from what the last one found.
#pragma once
#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/search_job.hpp"

namespace everypair::detail {

// Of a sweep with no tiles, which ends a job.
struct FinishedFold final : Fold {
  Result held;

  State recipe() const override { return {}; }
  State save() override { return {}; }
  void absorb(const State& /*saved*/) override {}
  void clear() override {}
  Result result() override { return held; }
};

class SearchSequence : public Job {
 public:
  void load() final;
  Plan plan() override;
  double work_before(std::int64_t tile) const final;
  State identity() final;
  bool is_exact() const final { return !comparison_.formula; }
  void run(Tiles batch, Sink* sink) final { search_->run(batch, sink); }
  void flush() final;
  Fold& fold() final { return search_ ? search_->fold() : finished_; }
  std::optional<std::uint64_t> pairs_evaluated() const final;
  State conclude() final { return search_ ? after(search_->fold()) : State{}; }
  Plan plan_next(const State& carried) final;

 protected:
  // `options` is what else decides the result.
  SearchSequence(const Context& context, const Comparison& comparison, State options);

  virtual State first_state() const = 0;

  // On every rank. Where there is none, it sets the result instead.
  virtual std::unique_ptr<Job> search_from(const State& state) = 0;

  // On the root, once the fold holds the whole of that search.
  virtual State after(Fold& fold) = 0;

  std::int64_t rows() const { return comparison_.input.count(); }
  void set_result(Result result) { finished_.held = std::move(result); }

  // Those of a search like the largest, with a copy of the rows and so many bytes more for each on the host.
  Needs needs_beside(const Job& search, std::int64_t row_bytes, std::int64_t output) const;

  // The columns of a search's result, on the host.
  std::vector<Array> columns_of(Fold& fold) const;

  Context context_;
  Device device_;
  Comparison comparison_;

 private:
  std::unique_ptr<PairSource> whole_;  // checks the rows and identifies them, but meets no pair
  State options_;
  std::unique_ptr<Job> search_;
  std::optional<std::uint64_t> evaluated_before_;
  FinishedFold finished_;
};

// Row numbers in a state, which may come from a file. A `size` of -1 allows any.
template <class Number = RowNumber>
std::vector<Number> saved_rows(const State& saved, const char* name, std::int64_t size, std::int64_t end,
                               Number least = 0) {
  const auto values = entry(saved, name, size).as<const Number>();
  if (std::ranges::any_of(values, [&](Number row) { return row < least || row >= end; })) {
    refuse("the saved state has a row that cannot be");
  }
  return {values.begin(), values.end()};
}

// From 0 up.
std::vector<RowNumber> all_rows(std::int64_t count);

// An element of a column of distances or similarities.
inline double value_at(const Array& values, std::int64_t place) {
  const double* const reals = values.data_if<double>();
  return reals != nullptr ? reals[place] : static_cast<const std::int32_t*>(values.data())[place];
}

}  // namespace everypair::detail
