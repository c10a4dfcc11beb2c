// A bitonic network, a team to a row. Every exchange moves the larger key forward, so any length will do. Bound by
// shared memory.
#include "everypair/kernels/cuda/list_sort.hpp"

#include "everypair/kernels/cuda/teams.hpp"

namespace everypair::detail::tensor {
namespace {

template <class Stored>
struct SortLongList {
  static constexpr unsigned kSharedKeys = 1024;

  Stored* lists;
  unsigned k;

  void launch(const Device& device, std::int64_t rows) const {
    launch_teams("everypair::sort_long_lists", device, rows, k <= 128 ? 1 : (k <= kSharedKeys ? 4 : 16), *this);
  }

  EVERYPAIR_DEVICE void operator()(std::uint32_t team) const {
    __shared__ Stored copy[kSharedKeys];
    Stored* list = lists + std::int64_t{team} * k;
    const unsigned threads = blockDim.y * kLanes;
    if (k > kSharedKeys) return sort(list, k, threads);
    for (unsigned n = thread(); n < k; n += threads) copy[n] = list[n];
    __syncthreads();
    sort(copy, k, threads);
    for (unsigned n = thread(); n < k; n += threads) list[n] = copy[n];
  }

  EVERYPAIR_DEVICE static void sort(Stored* keys, unsigned size, unsigned threads) {
    for (unsigned run = 1; run < size; run *= 2) {
      for (unsigned gap = run; gap > 0; gap /= 2) {
        for (unsigned pair = thread();; pair += threads) {
          const unsigned front = pair + (pair & ~(gap - 1));
          if (front >= size) break;
          const unsigned back = front ^ (gap == run ? 2 * gap - 1 : gap);
          if (back >= size) continue;
          const Stored ahead = keys[front];
          const Stored behind = keys[back];
          keys[front] = ahead < behind ? behind : ahead;
          keys[back] = ahead < behind ? ahead : behind;
        }
        __syncthreads();
      }
    }
  }
};

}  // namespace

void sort_long_lists(const Device& device, const PackedLists& lists, std::int64_t first_row, std::int64_t rows) {
  SortLongList<NeighbourKey>{lists.list(first_row), static_cast<unsigned>(lists.k)}.launch(device, rows);
}

void sort_long_lists(const Device& device, const WideLists& lists, std::int64_t first_row, std::int64_t rows) {
  SortLongList<Key>{lists.list(first_row), static_cast<unsigned>(lists.k)}.launch(device, rows);
}

}  // namespace everypair::detail::tensor
