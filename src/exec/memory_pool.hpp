// Blocks of memory that are handed out again once they are idle.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace everypair::detail {

class MemoryPool {
 public:
  MemoryPool() = default;
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  // At least so many bytes, with no particular content. They are idle once the last copy of the pointer ends.
  // `allocate` gives a new block of just that size.
  std::shared_ptr<void> take(std::int64_t wanted, const std::function<std::shared_ptr<void>()>& allocate);

  // In use or idle; at most twice the most that was ever in use at once.
  std::int64_t bytes() const;

  // Frees the idle blocks.
  void release();

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::int64_t bytes = 0;

    bool is_idle() const { return memory.use_count() == 1; }
  };

  std::vector<Block> blocks_;  // the one that was taken longest ago first
  std::int64_t peak_ = 0;
};

}  // namespace everypair::detail
