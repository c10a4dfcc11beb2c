// Every pair that passes the limit, streamed in (i, j) order.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/stream.hpp"
#include "everypair/kernels/bits/fold_steps.hpp"

namespace everypair::detail {
namespace {

class WithinJob final : public StreamJob {
 public:
  WithinJob(const Context& context, const Comparison& comparison, std::int64_t max_pairs)
      : StreamJob(context, comparison, BitWork::hits, !comparison.queries), max_pairs_(max_pairs) {
    shape_.fields = pair_fields(value_field(comparison.metric));
  }

  void run(Tiles batch, Sink* sink) override {
    for (PairWalk walk = walk_of(batch); !walk.done();) {
      const HitFinder::Found found = finder_->next(walk);
      if (found.count == 0) continue;
      tally_.add(found.count);
      review(tally_.count());
      search_.device().for_each(
          "bits::list_hits", found.count,
          ListHits{found.hits, columns_[0].data_if<std::int64_t>(), columns_[1].data_if<std::int64_t>(),
                   columns_[2].data_if<std::int32_t>(), columns_[2].data_if<double>()});
      write_columns(*sink, 0, found.count);
    }
  }

  std::int64_t tally() const override { return tally_.count(); }

  void review(std::int64_t total) const override {
    if (total <= max_pairs_) return;
    refuse(
        "more than {} pairs pass the limit: group them with `clusters`, count them with --count, or raise --max-pairs",
        max_pairs_);
  }

 private:
  Needs own_needs() const override {
    const std::int64_t block = HitFinder::capacity(search_.comparison()) * record_bytes();
    return {.host = block, .device = HitFinder::bytes(search_.comparison()) + block};
  }

  void allocate_own() override {
    finder_ = std::make_unique<HitFinder>(search_);
    allocate_columns(HitFinder::capacity(search_.comparison()));
  }

  State options() const override { return {{"count", Array::text("no")}}; }

  std::int64_t max_pairs_;
  std::unique_ptr<HitFinder> finder_;
};

}  // namespace

std::unique_ptr<Job> make_within_job(const Context& context, const Comparison& comparison, std::int64_t max_pairs) {
  need_limit(comparison);
  return std::make_unique<WithinJob>(context, comparison, max_pairs);
}

}  // namespace everypair::detail
