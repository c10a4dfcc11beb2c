// Small kernels on whole rows of slots: copying them into another type, order or layout, and measuring them.
#pragma once
#include "everypair/core/bit_set.hpp"
#include "everypair/core/slot_set.hpp"
#include "everypair/kernels/slots/pairs.hpp"

namespace everypair::detail {

struct StoredSlots {
  Type type;
  const void* values;
  std::int64_t slots;

  // Of a set on the device.
  explicit StoredSlots(const SlotSet& set) : type(set.values.type()), values(set.values.data()), slots(set.slots) {}

  // Calls `action` with a pointer of the values' own type.
  template <class Action>
  EVERYPAIR_FUNCTION void with_row(std::int64_t row, const Action& action) const {
    with_slot_type(type, [&](auto zero) { action(static_cast<const decltype(zero)*>(values) + row * slots); });
  }
};

// Writes panels that are `width` rows wide; a width of 1 is row by row. A CPU's thread takes a row, and a GPU's a slot.
template <class To>
struct CopySlots {
  StoredSlots from;
  const RowNumber* rows;  // null for all
  std::int64_t width;
  To* to;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t row = kOnHost ? n : n / from.slots;
    const std::int64_t first = kOnHost ? 0 : n % from.slots;
    const std::int64_t end = kOnHost ? from.slots : first + 1;
    const std::int64_t step = width;
    To* const out = to + row / step * step * from.slots + row % step;
    from.with_row(rows != nullptr ? rows[row] : row, [=](const auto* values) {
      for (std::int64_t slot = first; slot < end; ++slot) out[slot * step] = static_cast<To>(values[slot]);
    });
  }
};

// A thread makes one word.
struct MarkCalls {
  StoredSlots from;
  std::uint64_t* called;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t words = ceil_div(from.slots, 64);
    const std::int64_t first = n % words * 64;
    const std::int64_t count = lesser(from.slots - first, 64);
    std::uint64_t word = 0;
    from.with_row(n / words, [&](const auto* values) {
      for (std::int64_t bit = 0; bit < count; ++bit) word |= std::uint64_t{values[first + bit] != 0} << bit;
    });
    called[n] = word;
  }
};

struct CountMissingCalls {
  WordRows called;
  std::int64_t slots;
  std::uint32_t* totals;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    totals[row] = static_cast<std::uint32_t>(slots - ones_in_both(called[row], called[row], called.words));
  }
};

// Also finds the largest total, of which any above kMostCountTotal may be cut short.
struct AddUpCounts {
  StoredSlots from;
  std::uint32_t* totals;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t& largest) const {
    std::uint64_t total = 0;
    from.with_row(row, [&](const auto* values) {
      for (std::int64_t slot = 0; slot < from.slots; ++slot) {
        const std::uint64_t count = values[slot];
        total += sizeof *values < 8 || count <= UINT32_MAX ? count : UINT32_MAX;
      }
    });
    totals[row] = static_cast<std::uint32_t>(total);
    largest = greater(largest, static_cast<std::int64_t>(total));
  }
};

// These take a set on the host or the device, and leave their results on the device.

inline SlotSet on_device(const Device& device, SlotSet set) {
  set.values = device.upload("slots::rows", set.values);
  return set;
}

// `rows` lies on the device, or is empty for all. A last panel is filled with zeros.
Array copy_slots(const Device& device, const SlotSet& set, Type type, std::int64_t width, const Array& rows = {});

BitRows called_slots(const Device& device, const SlotSet& set);

}  // namespace everypair::detail
