// Which blocks a pool hands out again, and how much it holds.
#include <algorithm>
#include <cstring>
#include <random>

#include "everypair/exec/memory_pool.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

// Memory of a limited size.
struct Heap {
  std::shared_ptr<void> take(MemoryPool& pool, std::int64_t bytes) {
    return pool.take(bytes, [&]() -> std::shared_ptr<void> {
      if (held + bytes > most) throw std::bad_alloc();
      ++allocations;
      held += bytes;
      return {new char[bytes], [this, bytes](const char* block) {
                held -= bytes;
                delete[] block;
              }};
    });
  }

  std::int64_t most = 1 << 30;
  std::int64_t held = 0;
  int allocations = 0;
};

TEST_CASE("a repeated call allocates nothing, though its steps need blocks of other sizes") {
  Heap heap;
  MemoryPool pool;
  for (int call = 0; call < 3; ++call) {
    const auto lasting = heap.take(pool, 1000);
    for (const int bytes : {800, 300, 100}) heap.take(pool, bytes);
    CHECK(heap.allocations == 4);
  }
}

TEST_CASE("no block is in use twice, and a pool holds at most twice the most in use") {
  Heap heap;
  MemoryPool pool;
  std::mt19937 random(1);
  std::vector<std::pair<std::shared_ptr<void>, std::int64_t>> taken;
  for (int step = 0; step < 2000; ++step) {
    if (taken.size() == 8) taken.erase(taken.begin() + static_cast<int>(random() % 8));
    const std::int64_t bytes = 1 + static_cast<std::int64_t>(random() % (1 << random() % 17));
    const std::shared_ptr<void> block = heap.take(pool, bytes);
    REQUIRE(std::ranges::none_of(taken, [&](const auto& other) { return other.first == block; }));
    std::memset(block.get(), 1, bytes);
    taken.emplace_back(block, bytes);
    REQUIRE(pool.bytes() == heap.held);
  }
  taken.clear();
  pool.release();
  CHECK(heap.held == 0);

  MemoryPool growing;
  for (std::int64_t bytes = 100; bytes < 10'000; bytes += 100) {
    heap.take(growing, bytes);
    REQUIRE(growing.bytes() <= 2 * bytes + 1);
  }
}

TEST_CASE("idle blocks make way where memory runs out") {
  Heap heap{.most = 1000};
  MemoryPool pool;
  heap.take(pool, 400);
  const auto large = heap.take(pool, 700);
  CHECK(heap.held == 700);
  CHECK_THROWS_AS(heap.take(pool, 400), std::bad_alloc);
}

}  // namespace
}  // namespace everypair::detail
