// The engine of points: tiles, and for each either the direct loop or the filter.
#pragma once
#include "everypair/kernels/engine.hpp"
#include "everypair/kernels/points/filtering.hpp"

namespace everypair::detail::points {

struct EngineSetup {
  Device device;
  const Pairs& pairs;  // gets its pointers before `plan`
  Reducer kind;
  const Loops& loops;
  std::shared_ptr<const PackedSide> packed_input{};  // in the order of the pairs' input
  bool filters_any_size = false;
};

class PointEngine final : public Engine {
 public:
  explicit PointEngine(const EngineSetup& setup);

  bool filters() const { return filtering_.has_value(); }

  std::int64_t bytes() const override { return filtering_ ? filtering_->bytes() : 0; }
  void load() override;
  EnginePlan plan() override;
  void run(const Region& region, const Reducer& reducer) override;
  void flush(const Reducer& reducer) override;
  const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return loops_.sort_hits(device, patch, hits, spare, count);
  }

 private:
  void run_blocks(const Blocks& blocks, const AnyReducer& reducer);

  Device device_;
  const Pairs& pairs_;
  const Loops& loops_;
  RoundRobin tiles_;
  std::optional<Filtering> filtering_;
};

}  // namespace everypair::detail::points
