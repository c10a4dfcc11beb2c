// The K nearest pairs overall. The source only filters by a bound, which falls as the best so far are selected in bulk.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/best_fold.hpp"
#include "everypair/jobs/search/panel_job.hpp"
#include "everypair/jobs/search/search_job.hpp"

namespace everypair::detail {
namespace {

// Far past any memory, and low enough that sizes in bytes cannot overflow.
constexpr std::int64_t kMostClosest = std::int64_t{1} << 55;

struct ClosestSizes {
  Scoring scoring;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t k;
};

class ClosestFold final : public BestFold {
 public:
  ClosestFold(const Device& device, const ClosestSizes& sizes)
      : BestFold(device, sizes.k, last_key_at(sizes.scoring.scale().worst())), sizes_(sizes) {}

  State recipe() const override {
    return sizes_.scoring.with({{"kind", Array::text("closest")},
                                {"rows", Array::scalar(sizes_.rows)},
                                {"columns", Array::scalar(sizes_.columns)},
                                {"k", Array::scalar(sizes_.k)}});
  }

  State save() override {
    std::vector<Score> scores;
    std::vector<RowNumber> i;
    std::vector<RowNumber> j;
    for (const Key& key : download()) {
      scores.push_back(key.score);
      i.push_back(i_of(key.index));
      j.push_back(j_of(key.index));
    }
    return {{"scores", Array(std::move(scores))}, {"i", Array(std::move(i))}, {"j", Array(std::move(j))}};
  }

  void absorb(const State& saved) override {
    const auto scores = entry(saved, "scores").as<const Score>();
    const auto i = entry(saved, "i", std::ssize(scores)).as<const RowNumber>();
    const auto j = entry(saved, "j", std::ssize(scores)).as<const RowNumber>();
    const Score worst = sizes_.scoring.scale().worst();
    std::vector<Key> keys(scores.size());
    for (std::size_t n = 0; n < scores.size(); ++n) {
      if (scores[n] > worst || i[n] >= sizes_.rows || j[n] >= sizes_.columns) {
        refuse("the saved state has a pair that cannot be");
      }
      keys[n] = {scores[n], pair_index(i[n], j[n])};
    }
    add(std::move(keys));
  }

  Result result() override {
    const std::span<const Key> best = sorted();
    Result result{{Layout::records, pair_fields(sizes_.scoring.value_field()), std::ssize(best)}};
    for (const Field& field : result.shape.fields) {
      result.columns.push_back(device().allocate("search::" + field.name, field.type, std::ssize(best)));
    }
    device().for_each("search::list_best_pairs", std::ssize(best),
                      ListBestPairs{best.data(), sizes_.scoring.scale(), result.columns[0].data_if<std::int64_t>(),
                                    result.columns[1].data_if<std::int64_t>(), value_column(result.columns[2])});
    device().fence();
    return result;
  }

 private:
  ClosestSizes sizes_;
};

State renumber_pairs(State saved, const PanelBlock& block) {
  saved["i"] = rows_at(entry(saved, "i"), block.rows);
  saved["j"] = rows_at(entry(saved, "j"), block.columns);
  return saved;
}

class ClosestJob final : public SearchJob {
 public:
  ClosestJob(const Device& device, const Comparison& comparison, const ClosestSizes& sizes)
      : SearchJob(device, comparison, BestPairs{{}, {.k = sizes.k}}, {{"k", Array::scalar(sizes.k)}}),
        fold_(device, sizes),
        bound_(last_key_at(source_->max_score())),
        sizes_(sizes) {}

  // A buffer that overflowed is dropped, but its K-th best bounds the next try. Where that keeps happening the order of
  // the pairs is against us, and only smaller batches help.
  void run(Tiles batch, Sink* sink) override {
    constexpr int kTries = 4;
    for (int tries = 0; tries < kTries || batch.count() == 1; ++tries) {
      bound_ = std::min(bound_, fold_.threshold());
      fold_.begin(bound_);
      const CandidateBuffer buffer = fold_.candidates();
      source_->run({batch},
                   BestPairs{{buffer.keys, static_cast<std::uint64_t>(buffer.capacity), &buffer.counters->candidates},
                             {bound_, fold_.k()}});
      if (fold_.take().found <= buffer.capacity) return;
      fold_.tighten(fold_.k());
      bound_ = fold_.take().threshold;
      ++bound_.index;  // that pair is yet to be kept
    }
    const std::int64_t middle = batch.first + batch.count() / 2;
    run({batch.first, middle}, sink);
    run({middle, batch.end}, sink);
  }

  Fold& fold() override { return fold_; }

  std::unique_ptr<Job> in_panels(Ranks& ranks, const PanelOptions& options) const override {
    PanelReducer reducer{.renumber = renumber_pairs, .fold_needs = own_needs()};
    reducer.make_job = [k = sizes_.k](const Context& context, const Comparison& block) {
      return make_closest_job(context, block, k);
    };
    reducer.make_fold = [device = device_, sizes = sizes_](const auto&... /*unused*/) {
      return std::make_unique<ClosestFold>(device, sizes);
    };
    return make_panel_job(device_, comparison_, options_, reducer, ranks, options);
  }

 private:
  // Each overflow cuts the pairs below the bound to about K in so many.
  std::int64_t capacity() const {
    const std::int64_t roomy = comparison_.buffer.value_or(std::clamp<std::int64_t>(16 * fold_.k(), 1 << 15, 1 << 22));
    return std::min(std::max(roomy, 2 * fold_.k()), comparison_.pairs());
  }

  Needs own_needs() const override {
    const std::int64_t output = fold_.k() * 24;
    const std::int64_t keys = 2 * (fold_.k() + capacity()) * std::int64_t{sizeof(Key)};
    return {.host = output, .device = keys + output, .output = output};
  }

  void allocate_own() override { fold_.allocate(capacity()); }

  ClosestFold fold_;
  Key bound_;
  ClosestSizes sizes_;
};

}  // namespace

std::unique_ptr<Job> make_closest_job(const Context& context, const Comparison& comparison, std::int64_t k) {
  if (k < 1) refuse("k must be at least 1, not {}", k);
  k = std::min(k, std::clamp<std::int64_t>(comparison.pairs(), 1, kMostClosest));
  const ClosestSizes sizes{scoring_of(comparison), comparison.rows().count(), comparison.input.count(), k};
  return std::make_unique<ClosestJob>(device_of(context), comparison, sizes);
}

std::unique_ptr<Fold> restore_closest(const Device& device, const State& recipe) {
  return std::make_unique<ClosestFold>(
      device,
      ClosestSizes{Scoring::restore(recipe), saved_number(recipe, "rows", 1, kMostSearchRows),
                   saved_number(recipe, "columns", 1, kMostSearchRows), saved_number(recipe, "k", 1, kMostClosest)});
}

}  // namespace everypair::detail
