// A thread takes one column against a strip of rows. A warp then reads a panel's slots side by side and each row's slot
// once, and a column's slot serves the whole strip. Bound by those loads.
#include "everypair/kernels/cpu/entry_points.hpp"
#include "everypair/kernels/slots/pairs.hpp"

namespace everypair::detail {
namespace {

constexpr int kSlotStripRows = 8;
constexpr std::int64_t kThreadsOfSlotBlock = std::int64_t{points::kBlockRows / kSlotStripRows} * points::kBlockColumns;

template <class Target>
struct MeetSlots {
  SlotPairs pairs;
  Target reducer;
  points::Blocks blocks;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const Patch strip = blocks.strip<kSlotStripRows>(n / points::kBlockColumns);
    const std::int64_t j = strip.first_column + n % points::kBlockColumns;
    if (strip.first_row >= strip.end_row || j < strip.first_column_of(strip.first_row) || j >= strip.end_column) return;
    std::uint32_t matches[kSlotStripRows] = {};
    with_slot_type(pairs.type, [&](auto zero) { count<decltype(zero)>(strip, j, matches); });
    const auto column = static_cast<RowNumber>(j);
    for (std::int64_t i = strip.first_row; i < strip.end_row && j >= strip.first_column_of(i); ++i) {
      const std::uint32_t found = matches[i - strip.first_row];
      hand_on(pairs, reducer, {static_cast<RowNumber>(i), column, column + 1, &found});
    }
  }

  // A short strip meets its last row again.
  template <class T>
  EVERYPAIR_FUNCTION void count(const Patch& strip, std::int64_t j, std::uint32_t (&matches)[kSlotStripRows]) const {
    const T* rows[kSlotStripRows];
    for (int row = 0; row < kSlotStripRows; ++row) {
      rows[row] = static_cast<const T*>(pairs.rows) + lesser(strip.first_row + row, strip.end_row - 1) * pairs.slots;
    }
    const T* const column = pairs.column<T>(j);
    const bool are_counts = pairs.metric == Metric::minmax;
    for (std::int64_t slot = 0; slot < pairs.slots; ++slot) {
      const T b = column[slot * (kPanelBytes / sizeof(T))];
      for (int row = 0; row < kSlotStripRows; ++row) {
        const T a = rows[row][slot];
        matches[row] += are_counts ? static_cast<std::uint32_t>(a < b ? a : b) : std::uint32_t{a == b};
      }
    }
  }
};

}  // namespace

void meet_slots_portably(const Device& device, const SlotPass& pass) {
  std::visit(
      [&]<class Target>(const Target& target) {
        device.for_each<DynamicSchedule>("slots::portable", pass.blocks.count() * kThreadsOfSlotBlock,
                                         MeetSlots<Target>{pass.pairs, target, pass.blocks});
      },
      pass.reducer);
}

void meet_slots(const Device& device, const SlotPass& pass) {
  if constexpr (kOnHost) {
    cpu_kernels().meet_slots(device, pass);
  } else {
    meet_slots_portably(device, pass);
  }
}

}  // namespace everypair::detail
