// Where results too large to hold go as they are made, and where a sweep's progress is kept.
#pragma once
#include <optional>

#include "everypair/core/result.hpp"
#include "everypair/core/tiles.hpp"

namespace everypair::detail {

// The result is the blocks of all batches, in the order of their tiles.
class Sink {
 public:
  virtual ~Sink() = default;

  // Collective. `saved` is what `sync` returned in an earlier run, on any number of ranks, or empty.
  virtual void open(const State& /*saved*/) {}

  // The blocks that follow on this rank come from these tiles, in order. A rank's batches come in any order, but those
  // of a single rank that resumed nothing come in the order of their tiles.
  virtual void begin(Tiles /*batch*/) {}

  // The block's memory is the caller's again afterwards. A job's blocks may lie on the device, and a file takes only
  // those on the host.
  virtual void write(const Block& block) = 0;

  // Collective. Makes all that was written survive a crash; on the root, returns what `open` needs to go on from here.
  virtual State sync() { return {}; }
};

// Used on the root alone.
class StateStore {
 public:
  virtual ~StateStore() = default;
  virtual std::string name() const = 0;  // for messages, and the path beside which owners save their rows
  virtual std::optional<State> load() = 0;
  virtual void save(const State& state) = 0;
};

}  // namespace everypair::detail
