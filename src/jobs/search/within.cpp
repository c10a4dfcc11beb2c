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
      for (std::int64_t first = 0; first < std::ssize(hits); first += block_records()) {
        const std::int64_t count = std::min(block_records(), std::ssize(hits) - first);
        device_.for_each("search::list_hits", count,
                         ListHits{hits.data() + first, columns_[0].data_if<std::int64_t>(),
                                  columns_[1].data_if<std::int64_t>(), value_column(columns_[2])});
        write_columns(*sink, 0, count);
      }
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
  // A CPU hands a block on while it is still in the last cache.
  std::int64_t block_records() const {
    return std::min<std::int64_t>(HitFinder::capacity(comparison_), kOnHost ? 1 << 19 : 1 << 22);
  }

  Needs own_needs() const override {
    const std::int64_t block = block_records() * record_bytes(shape_);
    return {.host = block, .device = HitFinder::bytes(comparison_) + block};
  }

  void allocate_own() override {
    finder_ = std::make_unique<HitFinder>(device_, comparison_);
    allocate_columns(block_records());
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
