// The jobs that only count: how many rows pass with each row, and how many pairs fall in each bin.
#include <numeric>

#include "everypair/jobs/bits/counter_fold.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kDefaultBins = 100;
constexpr std::int64_t kMostBins = 100'000'000;

class RowCountFold final : public CounterFold<std::uint32_t> {
 public:
  using CounterFold::CounterFold;

  State recipe() const override {
    return {{"kind", Array::text("counts")}, {"rows", Array::scalar(size())}, {"partners", Array::scalar(most())}};
  }

  Result result() override { return {{Layout::rows, {{"count", Type::i64}}, size()}, {count_column()}}; }
};

class RowCountJob final : public BitJob {
 public:
  RowCountJob(const Context& context, const Comparison& comparison) : BitJob(context, comparison, BitWork::counts) {}

  void run(Tiles batch, Sink* /*sink*/) override {
    search_.engine().counts(batch, fold_->data());
    search_.device().fence();
  }

  Fold& fold() override { return *fold_; }

 private:
  std::int64_t rows() const { return search_.pairs().queries.rows; }
  Needs own_needs() const override { return {.host = 12 * rows(), .device = 12 * rows(), .output = 16 * rows()}; }
  State options() const override { return {{"count", Array::text("yes")}}; }

  void allocate_own() override {
    fold_ = std::make_unique<RowCountFold>(search_.device(), rows(), search_.comparison().partners());
  }

  std::unique_ptr<RowCountFold> fold_;
};

class HistogramFold final : public CounterFold<std::uint64_t> {
 public:
  HistogramFold(const Device& device, Metric metric, std::int64_t bins, std::int64_t pairs)
      : CounterFold(device, bins, pairs), metric_(metric) {}

  State recipe() const override {
    return {{"kind", Array::text("histogram")},
            {"metric", metric_array(metric_)},
            {"bins", Array::scalar(size())},
            {"pairs", Array::scalar(most())}};
  }

  Result result() override {
    return {{Layout::records, {value_field(metric_), {"count", Type::i64}}, size()}, {names(), count_column()}};
  }

 private:
  Array names() const {
    if (metric_ != Metric::tanimoto) {
      std::vector<std::int32_t> distances(size());
      std::iota(distances.begin(), distances.end(), 0);
      return Array(std::move(distances));
    }
    std::vector<double> edges(size());
    for (std::int64_t bin = 0; bin < size(); ++bin) edges[bin] = static_cast<double>(bin) / static_cast<double>(size());
    return Array(std::move(edges));
  }

  Metric metric_;
};

class HistogramJob final : public BitJob {
 public:
  // Sequences reach only as many bins as they have sites that vary.
  HistogramJob(const Context& context, const Comparison& comparison, std::int64_t bins, std::int64_t reached)
      : BitJob(context, comparison, BitWork::histogram, reached), bins_(bins), reached_(reached) {}

  void run(Tiles batch, Sink* /*sink*/) override {
    search_.engine().histogram(batch, {fold_->data(), reached_});
    search_.device().fence();
  }

  Fold& fold() override { return *fold_; }

 private:
  Needs own_needs() const override { return {.host = 24 * bins_, .device = 24 * bins_, .output = 16 * bins_}; }
  State options() const override { return {{"bins", Array::scalar(bins_)}}; }

  void allocate_own() override {
    const Comparison& comparison = search_.comparison();
    fold_ = std::make_unique<HistogramFold>(search_.device(), comparison.metric, bins_, comparison.pairs());
  }

  std::int64_t bins_;
  std::int64_t reached_;
  std::unique_ptr<HistogramFold> fold_;
};

}  // namespace

std::unique_ptr<Job> make_count_job(const Context& context, const Comparison& comparison) {
  need_limit(comparison);
  return std::make_unique<RowCountJob>(context, comparison);
}

std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        std::optional<std::int64_t> bins) {
  if (comparison.metric != Metric::tanimoto) {
    if (bins) refuse("only tanimoto takes a number of bins: the other metrics have one for each distance");
    return std::make_unique<HistogramJob>(context, comparison, comparison.width() + 1, comparison.reach() + 1);
  }
  const std::int64_t count = bins.value_or(kDefaultBins);
  if (count < 1 || count > kMostBins) refuse("the number of bins must be from 1 to {}, not {}", kMostBins, count);
  return std::make_unique<HistogramJob>(context, comparison, count, count);
}

std::unique_ptr<Fold> restore_counts(const Device& device, const State& recipe) {
  return std::make_unique<RowCountFold>(device, saved_number(recipe, "rows", 1, kMostBitRows),
                                        saved_number(recipe, "partners", 0, kMostBitRows));
}

std::unique_ptr<Fold> restore_histogram(const Device& device, const State& recipe) {
  return std::make_unique<HistogramFold>(device, saved_metric(recipe),
                                         saved_number(recipe, "bins", 1, kMostBitWidth + 1),
                                         saved_number(recipe, "pairs", 0, kMostBitRows * kMostBitRows));
}

}  // namespace everypair::detail
