// Copies columns to and from the device; a CPU's stay where they are.
#include "everypair/jobs/download.hpp"

#include <bit>

#include "everypair/jobs/context.hpp"

namespace everypair::detail {
namespace {

// Writes to whichever of `floats` and `doubles` is not null.
struct ConvertColumn {
  const void* from;
  Type type;
  std::int64_t stride;
  float* floats;
  double* doubles;

  template <class T>
  KOKKOS_FUNCTION void convert(std::int64_t row) const {
    const T value = static_cast<const T*>(from)[row * stride];
    if (floats != nullptr) floats[row] = static_cast<float>(value);
    if (doubles != nullptr) doubles[row] = static_cast<double>(value);
  }

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    switch (type) {
      case Type::u8: return convert<std::uint8_t>(row);
      case Type::u16: return convert<std::uint16_t>(row);
      case Type::u32: return convert<std::uint32_t>(row);
      case Type::u64: return convert<std::uint64_t>(row);
      case Type::i32: return convert<std::int32_t>(row);
      case Type::i64: return convert<std::int64_t>(row);
      case Type::f32: return convert<float>(row);
      default: return convert<double>(row);
    }
  }
};

bool serves_as_it_is(const ArrayView& view, Type real) { return view.elements.type() == real && view.strides[0] == 1; }

}  // namespace

Array contiguous_column(const Context& context, const ArrayView& view, Type real) {
  const Device device = device_of(context);
  const Array elements = device.upload("column", view.elements);
  if (serves_as_it_is(view, real)) return elements.slice(0, view.shape[0]);
  Array column = device.allocate("column", real, view.shape[0]);
  device.for_each("convert_column", column.size(),
                  ConvertColumn{elements.data(), elements.type(), view.strides[0], column.data_if<float>(),
                                column.data_if<double>()});
  device.fence();
  return column;
}

Array column_on_host(const Context& context, const ArrayView& view, Type real) {
  return device_of(context).download(serves_as_it_is(view, real) ? view.elements.slice(0, view.shape[0])
                                                                 : contiguous_column(context, view, real));
}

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
