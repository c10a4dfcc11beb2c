// Allocation and views of run-time typed arrays.
#include "everypair/core/array.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "everypair/core/error.hpp"

namespace everypair::detail {

std::size_t size_of(Type type) {
  return with_type(type, [](auto zero) { return sizeof zero; });
}

void advise_huge_pages(const void* start, std::size_t bytes) {
  constexpr std::size_t kLeastBytes = std::size_t{3} << 20;
  if (bytes < kLeastBytes) return;
  // With the first page, or the block's mapping would be cut in two, which realloc can only copy.
  const std::size_t before = reinterpret_cast<std::uintptr_t>(start) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(static_cast<const char*>(start)) - before, before + bytes, MADV_HUGEPAGE);
}

Array::Array(Type type, std::int64_t size) : type_(type), size_(size) {
  static constexpr std::align_val_t kAlignment{64};
  if (size < 0 || static_cast<std::size_t>(size) > PTRDIFF_MAX / size_of(type)) throw std::bad_alloc();
  data_ = std::shared_ptr<void>(::operator new(static_cast<std::size_t>(size) * size_of(type), kAlignment),
                                [](void* data) { ::operator delete(data, kAlignment); });
  advise_huge_pages(data_.get(), bytes().size());
}

std::span<std::byte> Array::bytes() const {
  expect(type_);
  return {static_cast<std::byte*>(data_.get()), static_cast<std::size_t>(size_) * size_of(type_)};
}

Array Array::slice(std::int64_t first, std::int64_t count) const {
  Array part = *this;
  part.size_ = count;
  part.data_ =
      std::shared_ptr<void>(data_, static_cast<std::byte*>(data()) + static_cast<std::size_t>(first) * size_of(type_));
  return part;
}

std::string_view Array::as_text() const {
  expect(Type::u8);
  return {static_cast<const char*>(data_.get()), static_cast<std::size_t>(size_)};
}

void Array::expect(Type type) const {
  if (place_ != Place::host) throw std::logic_error("the host cannot read an array on the device");
  if (type != type_ && size_ != 0) throw Error("an array holds another type of number than expected");
}

}  // namespace everypair::detail
