// The best K of many. Kernels only score rows and drop those that fail a threshold, and the few candidates left are
// selected in bulk. To make the threshold tight whatever the order of the scores, each run of rows is first sampled,
// ever more densely, each sample under the threshold of the last. The K-th best of a sample can never drop a winner,
// but it is lax, so an estimate of the final threshold is tried first, and the result shows whether it let enough
// through.
#include "everypair/jobs/top_job.hpp"

#include <limits>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/row_runner.hpp"
#include "everypair/jobs/top.hpp"
#include "everypair/jobs/top_fold.hpp"

namespace everypair::detail {
namespace {

// Each sample is this much denser than the last, so the K-th best of one leaves about this many times K of the next.
constexpr std::int64_t kSampleRatio = 64;
constexpr std::int64_t kLeastSample = kStripRows / 2;
constexpr std::int64_t kLongestSearch = std::int64_t{1} << 34;
static_assert(kLongestSearch >> 6 * (BestFold::kMostSamples + 1) < kLeastSample && kSampleRatio == 1 << 6);

Key before_every_row() { return row_key(-std::numeric_limits<double>::infinity(), -1); }

// The place in the next sparser sample that is very likely to leave `k`. The spare places allow for chance and, where
// `k` is large, for whole strips of like scores.
std::int64_t likely_place(std::int64_t k) {
  const std::int64_t spare = 8 + std::min<std::int64_t>(k / 16, 2 * kStripRows);
  return std::min(k, k / kSampleRatio * 9 / 8 + spare);
}

std::int64_t candidate_capacity(std::int64_t rows, std::int64_t k) {
  const std::int64_t wanted = 2 * kSampleRatio * std::clamp<std::int64_t>(likely_place(k), 4 * kStripRows, 1 << 15);
  return std::clamp<std::int64_t>(rows, kStripRows, wanted);
}

class TopJob final : public Job {
 public:
  TopJob(const Context& context, const RowWork& work, const TopOptions& options)
      : runner_(context, work),
        fold_(device_of(context), runner_.work(), options),
        capacity_(candidate_capacity(work.rows, options.k)) {
    if (work.rows < 0) refuse("the number of candidates must not be negative");
  }

  Needs needs() const override {
    // The fold is two arrays that grow by half, and the result is made from a copy.
    const RowWork& work = runner_.work();
    const std::int64_t kept = std::min({fold_.k(), work.rows, std::int64_t{1} << 44});
    Needs needs = runner_.needs();
    needs.output = kept * static_cast<std::int64_t>((2 + work.shown.size()) * sizeof(double));
    needs.host += needs.output + kept * static_cast<std::int64_t>(sizeof(Key));
    (kOnHost ? needs.host : needs.device) += 3 * (kept + capacity_) * static_cast<std::int64_t>(sizeof(Key));
    return needs;
  }

  void load() override {
    runner_.load();
    fold_.allocate(capacity_);
  }

  // A batch is long beside K, since each may replace all that was kept.
  Plan plan() override {
    const std::int64_t filling = kOnHost ? runner_.device().concurrency() << 22 : 1 << 28;
    return runner_.plan(std::max(filling, std::min<std::int64_t>(fold_.k(), 1 << 20) << 8));
  }

  State identity() override {
    State identity = runner_.identity();
    identity.merge(fold_.recipe());
    return identity;
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    runner_.for_each_window(batch, kLongestSearch,
                            [&](std::int64_t first, std::int64_t count) { search(first, count); });
  }

  TopFold& fold() override { return fold_; }

 private:
  void search(std::int64_t first, std::int64_t count) {
    const StripSample all{first, count, 1};
    const Scanned estimated = scan(all, true, before_every_row());
    fold_.add_nans(estimated.nans);
    if (estimated.threshold < fold_.threshold()) scan(all, false, estimated.threshold);
  }

  // Tightens the filters' threshold so that it leaves about `k` or more of `rows`. Unless `estimating`, `k` rows
  // are known to reach it.
  void sample(const StripSample& rows, std::int64_t k, bool estimating) {
    const StripSample few{rows.first, rows.rows, rows.sparseness * kSampleRatio};
    const std::int64_t place = estimating ? likely_place(k) : k;
    if (few.rows / few.sparseness < std::max(place, kLeastSample)) return;
    sample(few, place, estimating);
    runner_.filter(few, fold_.sign(), before_every_row(), fold_.candidates());
    fold_.tighten(place);
  }

  struct Scanned {
    Key threshold;  // from the samples
    std::int64_t nans = 0;
  };

  // Adds to the fold the rows that are worse than `taken` and reach the samples' threshold. Where they overflow the
  // candidate buffer, the rows are filtered again in shorter pieces.
  Scanned scan(StripSample rest, bool estimating, const Key& taken) {
    fold_.begin(fold_.threshold());
    sample(rest, fold_.k(), estimating);
    std::optional<Key> sampled;
    std::int64_t nans = 0;
    for (std::int64_t strips = rest.strips(); rest.rows > 0;) {
      if (sampled) fold_.begin(std::min(*sampled, fold_.threshold()));
      const StripSample piece{rest.first, std::min(rest.rows, strips * kStripRows)};
      runner_.filter(piece, fold_.sign(), taken, fold_.candidates());
      const BestFold::Taken filtered = fold_.take();
      if (!sampled) sampled = filtered.threshold;
      if (filtered.found > capacity_) {
        strips = std::max(piece.strips() / (2 * filtered.found / capacity_), capacity_ / kStripRows);
        continue;
      }
      nans += filtered.nans;
      rest.first += piece.rows;
      rest.rows -= piece.rows;
      if (filtered.found < capacity_ / 4) strips = 2 * piece.strips();
    }
    return {sampled.value_or(fold_.threshold()), nans};
  }

  RowRunner runner_;
  TopFold fold_;
  std::int64_t capacity_;  // candidates of one filter
};

}  // namespace

std::unique_ptr<Job> make_top_job(const Context& context, const RowWork& work, const TopOptions& options) {
  return std::make_unique<TopJob>(context, work, options);
}

std::unique_ptr<Fold> restore_top_fold(const Context& context, const State& recipe) {
  return std::make_unique<TopFold>(device_of(context), recipe);
}

template <class Real>
TopResult<Real> top_as_views(const Context& context, const RowWork& work, const TopOptions& options) {
  TopJob job(context, work, options);
  complete(context, job);
  const std::int64_t count = std::ssize(job.fold().sorted());
  const Device device = device_of(context);
  TopResult<Real> result{.nans = job.fold().nans()};
  result.rows = device.result<decltype(result.rows)>("top::rows", count);
  result.scores = device.result<decltype(result.scores)>("top::scores", count);
  job.fold().list_into(view_of(result.rows).elements, view_of(result.scores).elements);
  device.fence();
  return result;
}

template TopResult<float> top_as_views(const Context&, const RowWork&, const TopOptions&);
template TopResult<double> top_as_views(const Context&, const RowWork&, const TopOptions&);

}  // namespace everypair::detail
