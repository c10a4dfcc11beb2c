// Drops pages by madvise, which loses nothing of a file.
#include "everypair/core/mapped_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace everypair::detail {

void pass_over(const Array& array, bool is_mapped, std::int64_t first, std::int64_t end,
               const std::function<void(std::int64_t, const Array&)>& action) {
  const std::int64_t step = (1 << 20) / static_cast<std::int64_t>(size_of(array.type()));
  for (; first < end; first += step) {
    action(first, array.slice(first, std::min(step, end - first)));
    if (!is_mapped) continue;
    // A fault also maps the cached pages round it, up to a huge page of them.
    const std::int64_t from = std::max<std::int64_t>(first - 2 * step, 0);
    const std::span<std::byte> bytes = array.slice(from, std::min(first + 3 * step, array.size()) - from).bytes();
    const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
    madvise(bytes.data() - before, before + bytes.size(), MADV_DONTNEED);
  }
}

}  // namespace everypair::detail
