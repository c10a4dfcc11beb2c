// Runs of consecutive tiles, and sets of them.
#pragma once
#include <cstdint>
#include <vector>

#include "everypair/core/array.hpp"

namespace everypair::detail {

struct Tiles {
  std::int64_t first = 0;
  std::int64_t end = 0;

  std::int64_t count() const { return end - first; }
  bool operator==(const Tiles&) const = default;
};

// Sorted runs that neither overlap nor touch.
class TileSet {
 public:
  TileSet() = default;
  explicit TileSet(const Array& saved);

  void add(Tiles tiles);
  TileSet missing_from(Tiles whole) const;
  const std::vector<Tiles>& runs() const { return runs_; }
  bool empty() const { return runs_.empty(); }
  Array save() const;

 private:
  std::vector<Tiles> runs_;
};

}  // namespace everypair::detail
