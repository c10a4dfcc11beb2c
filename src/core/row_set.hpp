// The rows of one side of a search, of whichever kind.
#pragma once
#include <variant>

#include "everypair/core/bit_set.hpp"
#include "everypair/core/point_set.hpp"
#include "everypair/core/slot_set.hpp"

namespace everypair::detail {

class RowSet {
 public:
  RowSet() = default;
  RowSet(BitSet set) : rows_(std::move(set)) {}
  RowSet(PointSet set) : rows_(std::move(set)) {}
  RowSet(SlotSet set) : rows_(std::move(set)) {}

  bool has_points() const { return std::holds_alternative<PointSet>(rows_); }
  bool has_slots() const { return std::holds_alternative<SlotSet>(rows_); }
  const BitSet& bit_set() const { return std::get<BitSet>(rows_); }
  const PointSet& points() const { return std::get<PointSet>(rows_); }
  const SlotSet& slots() const { return std::get<SlotSet>(rows_); }

  std::int64_t count() const { return has_points() ? points().rows : has_slots() ? slots().rows : bit_set().bits.rows; }
  std::int64_t bytes() const {
    return std::visit([](const auto& set) { return set.bytes(); }, rows_);
  }

 private:
  std::variant<BitSet, PointSet, SlotSet> rows_;
};

}  // namespace everypair::detail
