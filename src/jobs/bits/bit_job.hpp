// What the bit jobs share: their rows in the execution space's memory, and an engine to run on them.
#pragma once
#include <vector>

#include "everypair/jobs/bits/comparison.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

class BitSearch {
 public:
  // Checks the comparison and allocates nothing large. `size` is EngineSetup's.
  BitSearch(const Device& device, const Comparison& comparison, BitWork work, std::int64_t size = 0);
  BitSearch(const BitSearch&) = delete;
  BitSearch& operator=(const BitSearch&) = delete;

  const Device& device() const { return device_; }
  const Comparison& comparison() const { return comparison_; }
  const BitPairs& pairs() const { return pairs_; }
  BitEngine& engine() const { return *engine_; }

  // What `load` and the engine will allocate.
  std::int64_t bytes() const;
  void load();

 private:
  const std::uint64_t* upload(const BitRows& rows);

  Device device_;
  Comparison comparison_;
  BitPairs pairs_;
  std::vector<Array> planes_;
  std::unique_ptr<BitEngine> engine_;
};

// A job on the engine's tiles, unless it overrides `plan` and `work_before`.
class BitJob : public Job {
 public:
  Needs needs() const final;
  void load() final;
  Plan plan() override;
  double work_before(std::int64_t tile) const override { return search_.engine().work_before(tile); }
  State identity() final;
  bool is_exact() const final { return true; }

 protected:
  BitJob(const Context& context, const Comparison& comparison, BitWork work, std::int64_t size = 0)
      : search_(device_of(context), comparison, work, size) {}

  // Besides the search's. `device` is the execution space's memory, on a CPU too; `host` is what comes on top where
  // that is not the host's.
  virtual Needs own_needs() const = 0;
  virtual void allocate_own() = 0;

  // What else decides the result.
  virtual State options() const = 0;

  BitSearch search_;
  std::string tiling_;
};

// The kinds of fold that `restore_bit_fold` chooses between. A recipe names its own under "kind".
std::unique_ptr<Fold> restore_neighbours(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_closest(const State& recipe);
std::unique_ptr<Fold> restore_counts(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_histogram(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_components(const Device& device, const State& recipe);
std::unique_ptr<Fold> restore_butina(const Device& device, const State& recipe);

// The entry `places` of a saved state; refuses it unless it rises strictly and stays below `end`.
const Array& saved_places(const State& saved, std::int64_t end);

}  // namespace everypair::detail
