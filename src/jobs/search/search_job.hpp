// What the searches share: a source, and for most a fold that holds its reducer.
#pragma once
#include <functional>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/search/source.hpp"

namespace everypair::detail {

// A job on the source's tiles, unless it overrides `plan` and `work_before`.
class SearchJob : public Job {
 public:
  Needs needs() const final;
  void load() final;
  Plan plan() override;
  double work_before(std::int64_t tile) const override { return source_->work_before(tile); }
  State identity() final;
  bool is_exact() const final { return !comparison_.formula && !comparison_.weight; }
  std::optional<std::uint64_t> pairs_evaluated() const override { return source_->pairs_evaluated(); }

 protected:
  // `options` is what else decides the result.
  SearchJob(const Device& device, const Comparison& comparison, const Reducer& kind, State options)
      : device_(device),
        comparison_(comparison),
        source_(make_source(device, comparison, kind)),
        options_(std::move(options)) {}

  // Besides the source's. `device` is the execution space's memory, on a CPU too; `host` is what comes on top where
  // that is not the host's.
  virtual Needs own_needs() const = 0;
  virtual void allocate_own() = 0;

  Device device_;
  Comparison comparison_;
  std::unique_ptr<PairSource> source_;
  State options_;
  std::string tiling_;
};

class ReducerFold : public Fold {
 public:
  virtual Reducer reducer() const = 0;
};

struct ReducerSetup {
  Reducer kind;
  State options;
  Needs needs;
  std::function<std::unique_ptr<ReducerFold>(const PairSource&)> make_fold;
};

// Feeds every tile to one reducer.
class ReducerJob : public SearchJob {
 public:
  ReducerJob(const Device& device, const Comparison& comparison, ReducerSetup setup)
      : SearchJob(device, comparison, setup.kind, setup.options), setup_(std::move(setup)) {}

  Plan plan() override;
  void run(Tiles batch, Sink* sink) override;
  void flush() override;
  Fold& fold() override { return *fold_; }

 private:
  Needs own_needs() const override { return setup_.needs; }
  void allocate_own() override { fold_ = setup_.make_fold(*source_); }

  ReducerSetup setup_;
  std::unique_ptr<ReducerFold> fold_;
};

void need_limit(const Comparison& comparison);

// For what takes pairs as edges with no direction. `who_needs` starts the message.
void need_undirected(const Comparison& comparison, const char* who_needs);

// Both, for clusters.
void need_undirected_limit(const Comparison& comparison);

// `clusters` has an i64 for each row.
Result cluster_result(const Array& clusters);

// The kinds of fold that `restore_search_fold` chooses between. A recipe names its own under "kind".
std::unique_ptr<Fold> restore_neighbours(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_closest(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_counts(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_histogram(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_components(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_butina(const Device& device, const State& recipe);

}  // namespace everypair::detail
