// The fold of a job that streams: all it keeps is one count.
#pragma once
#include <string>
#include <utility>

#include "everypair/sweep/job.hpp"

namespace everypair::detail {

class Tally final : public Fold {
 public:
  // Unless `warning` is empty, a count above 0 draws it, between the number and the `advice`.
  explicit Tally(std::string warning = {}, std::string_view advice = {})
      : warning_(std::move(warning)), advice_(advice) {}
  explicit Tally(const State& recipe) : warning_(text(recipe, "warning")) {}

  void add(std::int64_t count) { count_ += count; }
  std::int64_t count() const { return count_; }

  State recipe() const override { return {{"warning", Array::text(warning_)}}; }
  State save() override { return {{"count", Array::scalar(count_)}}; }
  void absorb(const State& saved) override { add(scalar<std::int64_t>(saved, "count")); }
  void clear() override { count_ = 0; }

  Result result() override {
    Result result;
    if (count_ > 0 && !warning_.empty()) result.warnings.push_back(std::to_string(count_) + ' ' + warning_ + advice_);
    return result;
  }

 private:
  std::string warning_;
  std::string advice_;  // not in the recipe, which must stay that of earlier releases
  std::int64_t count_ = 0;
};

}  // namespace everypair::detail
