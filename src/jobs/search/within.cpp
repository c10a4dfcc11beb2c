// Every pair that passes the limit, streamed in (i, j) order.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/stream.hpp"

namespace everypair::detail {
namespace {

class WithinJob final : public StreamJob {
 public:
  WithinJob(const Context& context, const Comparison& comparison, std::int64_t max_pairs)
      : StreamJob(context, comparison, HitFinder::kind(comparison), false, {{"count", Array::text("no")}}),
        max_pairs_(max_pairs) {
    shape_.fields = pair_fields(scoring_of(comparison).value_field());
  }

  void run(Tiles batch, Sink* sink) override {
    for (PairWalk walk = tiles_.walk_of(batch); !walk.done();) {
      const std::span<const Hit> hits = finder_->next(*source_, walk);
      if (hits.empty()) continue;
      tally_.add(std::ssize(hits));
      review(tally_.count());
      device_.for_each("search::list_hits", std::ssize(hits),
                       ListHits{hits.data(), columns_[0].data_if<std::int64_t>(), columns_[1].data_if<std::int64_t>(),
                                value_column(columns_[2])});
      write_columns(*sink, 0, std::ssize(hits));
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
    const std::int64_t block = HitFinder::capacity(comparison_) * record_bytes(shape_);
    return {.host = block, .device = HitFinder::bytes(comparison_) + block};
  }

  void allocate_own() override {
    finder_ = std::make_unique<HitFinder>(device_, comparison_);
    allocate_columns(HitFinder::capacity(comparison_));
  }

  std::int64_t max_pairs_;
  std::unique_ptr<HitFinder> finder_;
};

}  // namespace

std::unique_ptr<Job> make_within_job(const Context& context, const Comparison& comparison, std::int64_t max_pairs) {
  need_limit(comparison);
  return std::make_unique<WithinJob>(context, comparison, max_pairs);
}

}  // namespace everypair::detail
