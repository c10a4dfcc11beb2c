// Copies columns from the device; a CPU's stay where they are.
#include "everypair/jobs/download.hpp"

#include <bit>

#include "everypair/jobs/context.hpp"

namespace everypair::detail {

Result download(const Context& context, Result result) {
  for (Array& column : result.columns) column = device_of(context).download(column);
  return result;
}

Block BlockDownloader::operator()(Block block) {
  const Device device = device_of(context_);
  pinned_.resize(block.columns.size());
  auto room = pinned_.begin();
  for (Array& column : block.columns) {
    if (kOnHost || column.place() == Place::host || column.size() == 0) {
      column = device.download(column);
    } else {
      if (room->size() < column.size()) {
        const std::uint64_t size = std::bit_ceil(static_cast<std::uint64_t>(column.size()));
        *room = device.allocate_pinned("block", column.type(), static_cast<std::int64_t>(size));
      }
      device.copy(*room, column);
      column = room->slice(0, column.size());
    }
    ++room;
  }
  return block;
}

}  // namespace everypair::detail
