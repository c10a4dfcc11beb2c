// Under min and max, a sweep first counts the pairs that attain each row's result, which share its gradient evenly.
#include "everypair/jobs/sum/gradient_sweeps.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/download.hpp"
#include "everypair/jobs/sum/input.hpp"

namespace everypair::detail {
namespace {

std::vector<double> as_doubles(const Array& reals) {
  std::vector<double> values(reals.size());
  for (std::int64_t row = 0; row < reals.size(); ++row) values[row] = real_at(reals, row);
  return values;
}

// It is its own fold, which is that of the present sweep with the first one's columns put before its result.
class GradientJob final : public Job, public Fold {
 public:
  GradientJob(const Context& context, std::unique_ptr<Job> first, std::shared_ptr<const SumProblem> problem)
      : context_(context), problem_(std::move(problem)), sweeps_(*problem_->gradient), sweep_(std::move(first)) {}

  // A later sweep has more channels, each with its accumulators.
  Needs needs() const override {
    const Needs first = sweep_->needs();
    const std::int64_t values = result_rows(*problem_) * std::ssize(sweeps_.fields) * 8;
    const std::int64_t more = (kOnHost ? 10 : 6) * values;
    return {first.host + more, first.device + (kOnHost ? 0 : more), first.output + values};
  }

  void load() override { sweep_->load(); }
  Plan plan() override { return sweep_->plan(); }
  double work_before(std::int64_t tile) const override { return sweep_->work_before(tile); }
  void run(Tiles batch, Sink* sink) override { sweep_->run(batch, sink); }
  Fold& fold() override { return *this; }
  void check() override { sweep_->check(); }

  std::optional<std::uint64_t> pairs_evaluated() const override {
    const std::optional<std::uint64_t> now = sweep_->pairs_evaluated();
    return now ? std::optional(evaluated_before_ + *now) : std::nullopt;
  }

  State identity() override {
    State state = sweep_->identity();
    state["gradient"] = pack_texts(sweeps_.fields);
    return state;
  }

  State conclude() override {
    if (is_last(carried_)) return {};
    sweep_->fold().finish();
    const std::vector<Array> columns = download(context_, sweep_->fold().result()).columns;
    State next = carried_;
    if (!carried_.empty()) {
      std::vector<double> weights = as_doubles(columns.front());
      for (double& weight : weights) weight = 1 / std::max(weight, 1.0);
      next["weights"] = Array(std::move(weights));
    }
    for (std::size_t k = 0; carried_.empty() && k < columns.size(); ++k) next[result_name(k)] = columns[k];
    return next;
  }

  Plan plan_next(const State& carried) override {
    const std::int64_t rows = result_rows(*problem_);
    carried_ = carried;
    evaluated_before_ = pairs_evaluated().value_or(0);
    sweep_.reset();
    const Array results(as_doubles(entry(carried, result_name(0), rows)));
    const Array weights = carried.contains("weights") ? entry(carried, "weights", rows) : Array::scalar(1.0);
    sweep_ = make_sum_job(context_, is_last(carried) ? sweeps_.last(results, weights) : sweeps_.ties(results));
    sweep_->load();
    return sweep_->plan();
  }

  State recipe() const override { return sweep_->fold().recipe(); }
  State save() override { return sweep_->fold().save(); }
  void absorb(const State& saved) override { sweep_->fold().absorb(saved); }
  void clear() override { sweep_->fold().clear(); }
  void finish() override { sweep_->fold().finish(); }

  Result result() override {
    Result result = sweep_->fold().result();
    std::vector<Field>& fields = result.shape.fields;
    const Type real = fields.front().type;
    fields.erase(fields.begin(), fields.begin() + sweeps_.bare_fields);
    result.columns.erase(result.columns.begin(), result.columns.begin() + sweeps_.bare_fields);
    for (int k = 0; k < problem_->outputs; ++k) {
      fields.insert(fields.begin() + k, {problem_->fields[k], real});
      const Array& column = entry(carried_, result_name(k), result_rows(*problem_));
      result.columns.insert(result.columns.begin() + k, device_of(context_).upload("sum::reduced", column));
    }
    result.shape.totals.resize(sweeps_.bare_fields);
    result.totals = result.totals.slice(0, sweeps_.bare_fields);
    return result;
  }

 private:
  static std::string result_name(std::size_t output) { return fmt::format("output {}", output); }
  bool is_last(const State& carried) const { return sweeps_.ties ? carried.contains("weights") : !carried.empty(); }

  Context context_;
  std::shared_ptr<const SumProblem> problem_;
  const GradientSweeps& sweeps_;
  std::unique_ptr<Job> sweep_;
  State carried_;
  std::uint64_t evaluated_before_ = 0;
};

}  // namespace

std::unique_ptr<Job> with_gradient_sweeps(const Context& context, std::unique_ptr<Job> first,
                                          std::shared_ptr<const SumProblem> problem) {
  return std::make_unique<GradientJob>(context, std::move(first), std::move(problem));
}

}  // namespace everypair::detail
