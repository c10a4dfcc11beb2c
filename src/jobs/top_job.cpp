// The best K of many. Kernels only score candidates and drop those that fail a bar; the few survivors are selected on
// the host. To make the bar tight whatever the order of the scores, each run of rows is first sampled, ever more
// densely, each sample under the bar of the last. The K-th best of a sample can never drop a winner, but it is
// lax, so an estimate of the final bar is tried first, and the result shows whether it let enough through.
#include "everypair/jobs/top_job.hpp"

#include "everypair/core/fail.hpp"
#include "everypair/jobs/row_runner.hpp"
#include "everypair/jobs/top_fold.hpp"

namespace everypair::detail {
namespace {

// Each sample is this much denser than the last, so the K-th best of one leaves about this many times K of the next.
constexpr std::int64_t kSampleRatio = 64;

// The place in the next sparser sample that is very likely to leave `k`. The spare places allow for chance and, where
// `k` is large, for whole strips of like scores.
std::int64_t likely_place(std::int64_t k) {
  const std::int64_t spare = 8 + std::min<std::int64_t>(k / 16, 2 * kStripRows);
  return std::min(k, k / kSampleRatio * 9 / 8 + spare);
}

std::int64_t survivor_capacity(std::int64_t rows, std::int64_t k) {
  const std::int64_t wanted = 2 * kSampleRatio * std::clamp<std::int64_t>(likely_place(k), 4 * kStripRows, 1 << 15);
  return std::clamp<std::int64_t>(rows, kStripRows, wanted);
}

class TopJob final : public Job {
 public:
  TopJob(const Context& context, const RowWork& work, const TopOptions& options)
      : runner_(context, work, survivor_capacity(work.rows, options.k)), fold_(runner_.work(), options) {
    if (work.rows < 0) refuse("the number of candidates must not be negative");
  }

  Needs needs() const override {
    // A fold holds up to twice K, in a vector that may have doubled, and the result is a sorted copy.
    const RowWork& work = runner_.work();
    const std::int64_t kept = std::min({fold_.k(), work.rows, std::int64_t{1} << 44});
    Needs needs = runner_.needs();
    needs.output = kept * static_cast<std::int64_t>((2 + work.shown.size()) * sizeof(double));
    needs.host += needs.output + 5 * kept * static_cast<std::int64_t>(sizeof(Candidate));
    return needs;
  }

  void load() override { runner_.load(); }

  // A batch is long beside K, since each may replace all that was kept.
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
    const StripSample all{first, count, 1};
    const Candidate guess = fold_.bar_from(bar_for(all, fold_.k(), true));
    scan(all, guess, [&](const RowRunner::Filtered& filtered) {
      for (const Candidate& survivor : filtered.survivors) fold_.offer(survivor);
      fold_.add_nans(filtered.nans);
      return fold_.bar();
    });
    if (!(guess < fold_.bar())) return;

    scan(all, fold_.bar_from(bar_for(all, fold_.k(), false)), [&](const RowRunner::Filtered& filtered) {
      for (const Candidate& survivor : filtered.survivors) {
        if (guess < survivor) fold_.offer(survivor);
      }
      return fold_.bar();
    });
  }

  // A bar that leaves about `k` or more of `rows`, and is no laxer than the fold's. Unless `guessing`, `k` candidates
  // are known to reach it.
  Candidate bar_for(const StripSample& rows, std::int64_t k, bool guessing) {
    const StripSample sample{rows.first, rows.rows, rows.sparseness * kSampleRatio};
    const std::int64_t place = guessing ? likely_place(k) : k;
    if (sample.rows / sample.sparseness < std::max<std::int64_t>(place, kStripRows / 2)) return fold_.bar();
    const Candidate bar = bar_for(sample, place, guessing);
    BestK<Candidate> best(place);
    scan(sample, bar, [&](const RowRunner::Filtered& filtered) {
      best.offer(filtered.survivors);
      return best.last().value_or(bar);
    });
    return best.last().value_or(bar);
  }

  // Hands every survivor of the sample to `take` once, and tightens `bar` by what that returns. Where they are more
  // than there is room for, the sample is filtered again in shorter pieces.
  template <class Take>
  void scan(StripSample rest, Candidate bar, const Take& take) {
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
