// The rows of a search where they lie, in mapped files or in memory, from which blocks are copied to the device.
#pragma once
#include <atomic>

#include "everypair/core/ranks.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/jobs/panels.hpp"
#include "everypair/jobs/search/searches.hpp"

namespace everypair::detail {

class PanelRows {
 public:
  PanelRows(const Device& device, Comparison whole, const std::function<bool(const Array&)>& is_mapped);

  const Comparison& whole() const { return whole_; }

  // The comparison among a block's rows, with its share of the skips.
  Comparison load(const PanelBlock& block) const;

  // One of that size and with no skips, which refers to the first rows and copies nothing.
  Comparison stand_in(const PanelBlock& block) const;

  // Brings the block's pages into the system's cache, until it is told to stop. From any thread.
  void read_ahead(const PanelBlock& block, const std::atomic<bool>& stops) const;

  // Collective: each rank reads a share. It does not depend on their number.
  Array checksum(Ranks& ranks) const;

 private:
  bool is_mapped(const Array& plane) const;
  Array gather(const Array& plane, const PanelList& list) const;

  Device device_;
  Comparison whole_;
  std::vector<const void*> mapped_;
};

}  // namespace everypair::detail
