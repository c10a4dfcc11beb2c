// The K nearest pairs overall. The engine only filters by a bound, which falls as the best so far are selected in bulk.
#include <algorithm>

#include "everypair/core/best_k.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/bit_job.hpp"
#include "everypair/jobs/bits/hit_store.hpp"

namespace everypair::detail {
namespace {

// Far past any memory, and low enough that sizes in bytes cannot overflow.
constexpr std::int64_t kMostClosest = std::int64_t{1} << 55;

struct ClosestSizes {
  Metric metric;
  std::int64_t width;  // as users know it
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t k;
};

class ClosestFold final : public Fold {
 public:
  explicit ClosestFold(const ClosestSizes& sizes) : sizes_(sizes), scale_(sizes.metric, sizes.width), best_(sizes.k) {}

  BestK<PairKey>& best() { return best_; }

  State recipe() const override {
    return {{"kind", Array::text("closest")},           {"metric", metric_array(sizes_.metric)},
            {"width", Array::scalar(sizes_.width)},     {"rows", Array::scalar(sizes_.rows)},
            {"columns", Array::scalar(sizes_.columns)}, {"k", Array::scalar(sizes_.k)}};
  }

  State save() override {
    return {{"scores", column<Score>([](PairKey pair) { return pair.score; })},
            {"i", column<RowNumber>([](PairKey pair) { return pair.i; })},
            {"j", column<RowNumber>([](PairKey pair) { return pair.j; })}};
  }

  void absorb(const State& saved) override {
    const auto scores = entry(saved, "scores").as<const Score>();
    const auto i = entry(saved, "i", std::ssize(scores)).as<const RowNumber>();
    const auto j = entry(saved, "j", std::ssize(scores)).as<const RowNumber>();
    const Score worst = scale_.score({static_cast<std::uint32_t>(sizes_.width), 0});
    for (std::size_t n = 0; n < scores.size(); ++n) {
      if (scores[n] > worst || i[n] >= sizes_.rows || j[n] >= sizes_.columns) {
        refuse("the saved state has a pair that cannot be");
      }
      best_.offer({scores[n], i[n], j[n]});
    }
  }

  void clear() override { best_.clear(); }
  void finish() override { best_.sorted(); }

  Result result() override {
    const Array values = sizes_.metric == Metric::tanimoto
                             ? column<double>([&](PairKey pair) { return scale_.similarity(pair.score); })
                             : column<std::int32_t>([](PairKey pair) { return static_cast<std::int32_t>(pair.score); });
    return {{Layout::records, pair_fields(value_field(sizes_.metric)), values.size()},
            {column<std::int64_t>([](PairKey pair) { return pair.i; }),
             column<std::int64_t>([](PairKey pair) { return pair.j; }), values}};
  }

 private:
  template <class T, class Take>
  Array column(const Take& take) {
    const std::span<const PairKey> pairs = best_.entries();
    std::vector<T> values(pairs.size());
    std::transform(pairs.begin(), pairs.end(), values.begin(), take);
    return Array(std::move(values));
  }

  ClosestSizes sizes_;
  ScoreScale scale_;
  BestK<PairKey> best_;
};

class ClosestJob final : public BitJob {
 public:
  ClosestJob(const Context& context, const Comparison& comparison, const ClosestSizes& sizes)
      : BitJob(context, comparison, BitWork::best_pairs, sizes.k),
        k_(sizes.k),
        fold_(sizes),
        bound_(last_pair_at(search_.pairs().max_score)) {}

  // A buffer that overflowed is dropped, but its K-th best bounds the next try. Where that keeps happening the order of
  // the pairs is against us, and only smaller batches help.
  void run(Tiles batch, Sink* sink) override {
    constexpr int kTries = 4;
    for (int tries = 0; tries < kTries || batch.count() == 1; ++tries) {
      if (const auto& last = fold_.best().last()) bound_ = std::min(bound_, *last);
      search_.engine().best_pairs(batch, bound_, store_.emptied());
      const std::int64_t count = store_.count();
      if (count <= store_.capacity()) return offer_hits(count, fold_.best());
      BestK<PairKey> sample(k_);
      offer_hits(store_.capacity(), sample);
      bound_ = sample.last().value_or(bound_);
      ++bound_.j;  // that pair is yet to be kept
    }
    const std::int64_t middle = batch.first + batch.count() / 2;
    run({batch.first, middle}, sink);
    run({middle, batch.end}, sink);
  }

  Fold& fold() override { return fold_; }

 private:
  void offer_hits(std::int64_t count, BestK<PairKey>& best) {
    for (const Hit& hit : store_.on_host(store_.data(), count)) {
      best.offer({search_.pairs().scale.score(hit.overlap), hit.i, hit.j});
    }
  }

  // Each overflow cuts the pairs below the bound to about K in so many.
  std::int64_t capacity() const {
    const Comparison& comparison = search_.comparison();
    const std::int64_t roomy = comparison.buffer.value_or(std::clamp<std::int64_t>(16 * k_, 1 << 15, 1 << 22));
    return std::min(std::max(roomy, 2 * k_), comparison.pairs());
  }

  Needs own_needs() const override {
    const std::int64_t hits = capacity() * std::int64_t{sizeof(Hit)};
    const std::int64_t output = k_ * 24;
    const std::int64_t on_host = 2 * k_ * std::int64_t{sizeof(PairKey)} + output;
    return {.host = on_host + hits, .device = hits + (kOnHost ? on_host : 0), .output = output};
  }

  void allocate_own() override { store_ = HitStore(search_.device(), capacity()); }
  State options() const override { return {{"k", Array::scalar(k_)}}; }

  std::int64_t k_;
  ClosestFold fold_;
  PairKey bound_;
  HitStore store_;
};

}  // namespace

std::unique_ptr<Job> make_closest_job(const Context& context, const Comparison& comparison, std::int64_t k) {
  if (k < 1) refuse("k must be at least 1, not {}", k);
  k = std::min(k, std::clamp<std::int64_t>(comparison.pairs(), 1, kMostClosest));
  const ClosestSizes sizes{comparison.metric, comparison.width(), comparison.rows().bits.rows,
                           comparison.input.bits.rows, k};
  return std::make_unique<ClosestJob>(context, comparison, sizes);
}

std::unique_ptr<Fold> restore_closest(const State& recipe) {
  return std::make_unique<ClosestFold>(
      ClosestSizes{saved_metric(recipe), saved_number(recipe, "width", 1, kMostBitWidth),
                   saved_number(recipe, "rows", 1, kMostBitRows), saved_number(recipe, "columns", 1, kMostBitRows),
                   saved_number(recipe, "k", 1, kMostClosest)});
}

}  // namespace everypair::detail
