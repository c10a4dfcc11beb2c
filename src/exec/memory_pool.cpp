// Hands out the smallest idle block that fits, and frees the longest idle to make room.
#include "everypair/exec/memory_pool.hpp"

#include <algorithm>

namespace everypair::detail {

std::int64_t MemoryPool::bytes() const {
  std::int64_t held = 0;
  for (const Block& block : blocks_) held += block.bytes;
  return held;
}

void MemoryPool::release() { std::erase_if(blocks_, std::mem_fn(&Block::is_idle)); }

std::shared_ptr<void> MemoryPool::take(std::int64_t wanted, const std::function<std::shared_ptr<void>()>& allocate) {
  std::int64_t in_use = wanted;
  auto best = blocks_.end();
  for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
    // A much larger block is left for the request that it was made for.
    const bool fits = block->bytes >= wanted && block->bytes / 2 <= wanted;
    if (!block->is_idle()) {
      in_use += block->bytes;
    } else if (fits && (best == blocks_.end() || block->bytes < best->bytes)) {
      best = block;
    }
  }
  if (best != blocks_.end()) {
    std::rotate(best, best + 1, blocks_.end());
    return blocks_.back().memory;
  }

  const std::int64_t peak = std::max(peak_, in_use);
  std::int64_t held = bytes() + wanted;
  std::erase_if(blocks_, [&](const Block& block) {
    const bool goes = block.is_idle() && held / 2 > peak;
    if (goes) held -= block.bytes;
    return goes;
  });
  std::shared_ptr<void> memory;
  try {
    memory = allocate();
  } catch (const std::exception&) {
    release();
    memory = allocate();
  }
  peak_ = peak;
  return blocks_.emplace_back(Block{memory, wanted}).memory;
}

}  // namespace everypair::detail
