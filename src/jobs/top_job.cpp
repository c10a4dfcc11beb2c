// The best K of many. Kernels only score candidates and drop those that fail a bar; the few survivors are selected on
// the host. The bar is the K-th best of some of the candidates, so it never drops a winner. To make it tight whatever
// the order of the scores, each run of rows is first sampled, ever more densely, each sample under the bar of the last.
#include "everypair/jobs/top_job.hpp"

#include "everypair/core/fail.hpp"
#include "everypair/jobs/row_runner.hpp"
#include "everypair/jobs/top_fold.hpp"

namespace everypair::detail {
namespace {

// Each sample is this much denser than the last, and so leaves about this many times K survivors.
std::int64_t sampling_ratio(std::int64_t k) {
  if (k <= 1 << 12) return 32;
  return k <= 1 << 17 ? 8 : 4;
}

std::int64_t survivor_capacity(std::int64_t rows, std::int64_t k) {
  const std::int64_t wanted = 4 * sampling_ratio(k) * std::clamp<std::int64_t>(k, 2 * kStripRows, 1 << 18);
  return std::clamp<std::int64_t>(rows, kStripRows, wanted);
}

class TopJob final : public Job {
 public:
  TopJob(const Context& context, const RowWork& work, const TopOptions& options)
      : runner_(context, work, survivor_capacity(work.rows, options.k)), fold_(runner_.work(), options) {
    if (work.rows < 0) refuse("the number of candidates must not be negative");
  }

  Needs needs() const override {
    // A fold holds up to twice K, a sample as many, and the result a sorted copy.
    const RowWork& work = runner_.work();
    const std::int64_t kept = std::min({fold_.k(), work.rows, std::int64_t{1} << 44});
    Needs needs = runner_.needs();
    needs.output = kept * static_cast<std::int64_t>((2 + work.shown.size()) * sizeof(double));
    needs.host += needs.output + 5 * kept * static_cast<std::int64_t>(sizeof(Candidate));
    return needs;
  }

  void load() override { runner_.load(); }

  // A batch is long beside K, or its samples would be too small to give a bar.
  Plan plan() override {
    const std::int64_t filling = kOnHost ? std::int64_t{runner_.space().concurrency()} << 22 : 1 << 28;
    return runner_.plan(std::max(filling, std::min<std::int64_t>(fold_.k(), 1 << 20) << 8));
  }

  State identity() override {
    State identity = runner_.identity();
    identity.merge(fold_.recipe());
    return identity;
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    constexpr std::int64_t kLongest = std::int64_t{1} << 34;
    runner_.for_each_window(batch, kLongest, [&](std::int64_t first, std::int64_t count) { search(first, count); });
  }

  TopFold& fold() override { return fold_; }

 private:
  void search(std::int64_t first, std::int64_t count) {
    const std::int64_t ratio = sampling_ratio(fold_.k());
    std::int64_t sparseness = 1;
    while (count / (sparseness * ratio) / 2 >= std::max<std::int64_t>(fold_.k(), kStripRows / 2)) sparseness *= ratio;

    Candidate bar = fold_.bar();
    for (; sparseness > 1; sparseness /= ratio) {
      BestK<Candidate> sample(fold_.k());
      scan({first, count, sparseness}, bar, [&](const RowRunner::Filtered& filtered) {
        sample.offer(filtered.survivors);
        return fold_.bar_from(sample.last());
      });
    }
    scan({first, count, 1}, bar, [&](const RowRunner::Filtered& filtered) {
      fold_.offer(filtered.survivors);
      fold_.add_nans(filtered.nans);
      return fold_.bar();
    });
  }

  // Hands every survivor of the sample to `take` once, and tightens `bar` by what that returns. Where they are more
  // than there is room for, the sample is filtered again in shorter pieces.
  template <class Take>
  void scan(StripSample rest, Candidate& bar, const Take& take) {
    const std::int64_t strip_span = rest.sparseness * kStripRows;
    const std::int64_t fewest = runner_.capacity() / kStripRows;
    std::int64_t strips = rest.strips();
    while (rest.rows > 0) {
      const StripSample piece{rest.first, std::min(rest.rows, strips * strip_span), rest.sparseness};
      const RowRunner::Filtered filtered = runner_.filter(piece, fold_.sign(), bar);
      if (filtered.found > runner_.capacity()) {
        strips = std::max(piece.strips() / (2 * filtered.found / runner_.capacity()), fewest);
        continue;
      }
      bar = std::min(bar, take(filtered));
      rest.first += piece.rows;
      rest.rows -= piece.rows;
      if (filtered.found < runner_.capacity() / 4) strips = 2 * piece.strips();
    }
  }

  RowRunner runner_;
  TopFold fold_;
};

}  // namespace

std::unique_ptr<Job> make_top_job(const Context& context, const RowWork& work, const TopOptions& options) {
  return std::make_unique<TopJob>(context, work, options);
}

std::unique_ptr<Fold> restore_top_fold(const Context& /*context*/, const State& recipe) {
  return std::make_unique<TopFold>(recipe);
}

TopList find_top(const Context& context, const RowWork& work, const TopOptions& options) {
  TopJob job(context, work, options);
  complete(context, job);
  const Result result = job.fold().result();
  return {result.columns[0], result.columns[1], job.fold().nans()};
}

}  // namespace everypair::detail
