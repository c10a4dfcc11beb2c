// What finds the pairs of bit vectors or sequences for a reducer. An engine serves one job, and so one kind of reducer.
#pragma once
#include <memory>

#include "everypair/kernels/bits/pairs.hpp"
#include "everypair/kernels/engine.hpp"

namespace everypair::detail {

// The input in the layout of this build's tuned engine. It depends on the rows and the metric alone.
class PackedInput {
 public:
  virtual ~PackedInput() = default;
};

struct EngineSetup {
  Device device;
  const BitPairs& pairs;                        // outlives the engine; its pointers are null until just before `load`
  Reducer kind;                                 // with its sizes, and null pointers
  std::shared_ptr<const PackedInput> packed{};  // where the input was packed beforehand
  bool may_plan_tiles = true;                   // as EnginePlan::is_tile_plan
};

// The fastest engine of this build for the work. It may go by the sizes, the metric and the limit.
std::unique_ptr<Engine> make_tuned_engine(const EngineSetup& setup);

// Null where the build has no use for one.
std::shared_ptr<const PackedInput> pack_input(const Device& device, const BitPairs& pairs);

}  // namespace everypair::detail
