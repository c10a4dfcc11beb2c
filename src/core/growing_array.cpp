// Growth by realloc, which moves the pages of a large block and not its bytes.
#include "everypair/core/growing_array.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void fail_to_spill() {
  fail("cannot keep a large input in {}: {}; set TMPDIR to a folder with room", temporary_folder(),
       std::strerror(errno));
}

}  // namespace

void GrowingArray::Release::operator()(std::byte* memory) const { std::free(memory); }

void GrowingArray::Release::operator()(std::FILE* file) const { std::fclose(file); }

void GrowingArray::make_room(std::size_t bytes) {
  if (used_ >= spill_bytes_) spill();
  if (capacity_ - used_ >= bytes) return;
  // With the allocator's header a block is then a power of two, which the system maps on the boundary of a huge page.
  constexpr std::size_t kHeader = 64;
  const std::size_t doubled = std::bit_ceil(used_ + bytes + kHeader) - kHeader;
  const std::size_t capacity = std::max(used_ + bytes, std::min(doubled, spill_bytes_));
  std::byte* const old = memory_.release();
  auto* const grown = static_cast<std::byte*>(std::realloc(old, capacity));
  memory_.reset(grown == nullptr ? old : grown);
  if (grown == nullptr) throw std::bad_alloc();
  capacity_ = capacity;
  advise_huge_pages(grown, capacity);
}

void GrowingArray::spill() {
  if (!file_) {
    std::string path = temporary_folder() + "/everypair-XXXXXX";
    const int descriptor = mkstemp(path.data());
    if (descriptor < 0) fail_to_spill();
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
    if (!file_) fail_to_spill();
  }
  if (std::fwrite(memory_.get(), 1, used_, file_.get()) != used_ || std::fflush(file_.get()) != 0) fail_to_spill();
  spilled_ += std::exchange(used_, 0);
}

Array GrowingArray::finish(Type type) {
  Array bytes;
  if (file_) {
    spill();
    bytes = map_descriptor(fileno(file_.get()), spilled_, PROT_READ | PROT_WRITE);
  } else {
    const std::shared_ptr<void> owner(std::move(memory_));
    bytes = Array::borrow(static_cast<const std::uint8_t*>(owner.get()), static_cast<std::int64_t>(used_), owner);
  }
  *this = GrowingArray(spill_bytes_);
  return reinterpret(bytes, type);
}

Array reinterpret(const Array& array, Type type) {
  return with_type(type, [&](auto zero) {
    return Array::borrow(reinterpret_cast<const decltype(zero)*>(array.bytes().data()),
                         static_cast<std::int64_t>(array.bytes().size() / sizeof zero), std::make_shared<Array>(array));
  });
}

Array map_descriptor(int descriptor, std::size_t bytes, int protection) {
  void* start = mmap(nullptr, bytes, protection, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) fail("cannot map {} bytes of input: {}", bytes, std::strerror(errno));
  const std::shared_ptr<void> owner(start, [bytes](void* mapped) { munmap(mapped, bytes); });
  return Array::borrow(static_cast<const std::uint8_t*>(start), static_cast<std::int64_t>(bytes), owner);
}

}  // namespace everypair::detail
