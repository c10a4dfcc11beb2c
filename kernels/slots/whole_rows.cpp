// Launches the kernels on whole rows of slots.
#include "everypair/kernels/slots/whole_rows.hpp"

namespace everypair::detail {

Array copy_slots(const Device& device, const SlotSet& set, Type type, std::int64_t width, const Array& rows) {
  const SlotSet from = on_device(device, set);
  const std::int64_t count = rows.size() > 0 ? rows.size() : set.rows;
  const auto copy = [&]<class To>(To /*zero*/) {
    const auto to = device.allocate<To>("slots::copy", ceil_div(count, width) * width * set.slots);
    if (count % width != 0) device.clear(to);
    device.for_each("slots::copy", kOnHost ? count : count * set.slots,
                    CopySlots<To>{StoredSlots(from), rows.data_if<RowNumber>(), width, to.data()});
    device.fence();
    return to.array();
  };
  if (type == Type::u8 || type == Type::u16) return type == Type::u8 ? copy(std::uint8_t{}) : copy(std::uint16_t{});
  return type == Type::u32 ? copy(std::uint32_t{}) : copy(std::uint64_t{});
}

BitRows called_slots(const Device& device, const SlotSet& set) {
  const SlotSet from = on_device(device, set);
  const auto words = device.allocate<std::uint64_t>("slots::called", set.rows * ceil_div(set.slots, 64));
  device.for_each("slots::mark_calls", words.size(), MarkCalls{StoredSlots(from), words.data()});
  device.fence();
  return {set.rows, set.slots, words.array()};
}

}  // namespace everypair::detail
