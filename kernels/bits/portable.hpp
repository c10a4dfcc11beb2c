// The bit engine that is right on any backend. A tuned engine derives from it and overrides what it speeds up; for the
// other kinds of work it must leave `plan` to this class.
#pragma once
#include "everypair/kernels/bits/engine.hpp"
#include "everypair/kernels/tile_grid.hpp"

namespace everypair::detail {

class PortableBitEngine : public BitEngine {
 public:
  explicit PortableBitEngine(const EngineSetup& setup);

  EnginePlan plan() override;
  void neighbours(Tiles batch, const NeighbourLists& lists) override;
  void counts(Tiles batch, std::uint32_t* counts) override;
  void best_pairs(Tiles batch, const PairKey& bound, const HitBuffer& buffer) override;
  void histogram(Tiles batch, const HistogramBins& bins) override;
  void components(Tiles batch, const Forest& forest) override;
  void hits(const Patch& patch, const HitBuffer& buffer) override;
  const Hit* sort_hits(const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override;
  void distances(const Patch& patch, const DenseDistances& out) override;

 protected:
  const EngineSetup& setup() const { return setup_; }

 private:
  template <class Visit>
  void each_run(const char* label, Tiles batch, const Visit& visit) const;
  template <class Visit>
  void each_run(const char* label, const Patch& patch, const Visit& visit) const;

  EngineSetup setup_;
  std::int64_t side_;  // of a tile
  TileGrid grid_;
};

}  // namespace everypair::detail
