// What the lanes of a warp do together in a tile: find the pairs to leave out, and hand on partial results.
#pragma once
#include "everypair/kernels/sum/reducers.hpp"

namespace everypair::detail {

inline constexpr unsigned kWholeWarp = ~0U;

// Tells the compiler that all lanes of a warp hold the same value, so that it emits no code for divergence.
template <class Integer>
__device__ __forceinline__ Integer uniform(Integer value) {
  return __shfl_sync(kWholeWarp, value, 0);
}

// The compiler would otherwise work out an address in shared memory anew in every round of the inner loop.
template <class T>
__device__ __forceinline__ T* with_fixed_address(T* shared) {
  return static_cast<T*>(__cvta_shared_to_generic(uniform(static_cast<unsigned>(__cvta_generic_to_shared(shared)))));
}

// Keeps a variable, aligned to 16 bytes, out of the registers.
template <class T>
__device__ __forceinline__ T& in_memory(T& variable) {
  T* address = &variable;
  asm volatile("" : "+l"(address));
  return *static_cast<T*>(__builtin_assume_aligned(address, 16));
}

__device__ __forceinline__ void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
}

__device__ __forceinline__ float exchange(float value, int distance) {
  return __shfl_xor_sync(kWholeWarp, value, distance);
}
// CUDA's own overload leaves the halves in registers that must then be swapped.
__device__ __forceinline__ double exchange(double value, int distance) {
  const int low = __shfl_xor_sync(kWholeWarp, __double2loint(value), distance);
  return __hiloint2double(__shfl_xor_sync(kWholeWarp, __double2hiint(value), distance), low);
}
template <class Real>
__device__ __forceinline__ WeightedPeak<Real> exchange(WeightedPeak<Real> value, int distance) {
  return {exchange(value.peak, distance), exchange(value.weight, distance)};
}

// The pairs left out of a warp's strip of rows, for one word of columns after another.
template <int kRows>
class StripMask {
 public:
  __device__ __forceinline__ StripMask(const Omissions& omissions, std::int64_t top, std::int64_t left, unsigned* words)
      : words_(words), rows_(omissions.summary(top, kRows * kWordRows)), skip_(omissions.first_skip(top, left)) {
    listed_ = skip_ != omissions.end_of_skips(top) ? Omissions::column_of(*skip_) : kNoMore;
  }

  // Returns a bit for the first of each `steps` steps in which any lane leaves a pair out. Unless that is 0, `kept`
  // answers for these columns.
  __device__ __forceinline__ unsigned describe(const Omissions& omissions, std::int64_t top, std::int64_t left,
                                               int lane, int steps) {
    const bool unlisted = omissions.may_omit(rows_, top, left);
    if (!__any_sync(kWholeWarp, unlisted || listed_ < left + kWordRows)) return 0;
#pragma unroll 1
    for (int row = lane; row < kRows * kWordRows; row += kWordRows) {
      words_[row] = unlisted ? omissions.word(top + row, left) : 0;
    }
    __syncwarp();
    while (listed_ < left + kWordRows) {
      const std::uint64_t skip = lane < omissions.end_of_skips(top) - skip_ ? skip_[lane] : kNoMore * kBandRows;
      const std::int64_t column = Omissions::column_of(skip);
      const bool due = column < left + kWordRows;
      const unsigned row = Omissions::row_in_band(skip) - top % kBandRows;
      if (due && row < kRows * kWordRows) atomicOr(words_ + row, 1U << column % kWordRows);
      const int taken = __popc(__ballot_sync(kWholeWarp, due));
      skip_ += taken;
      if (taken < kWordRows) listed_ = __shfl_sync(kWholeWarp, static_cast<unsigned>(column), taken);
    }
    __syncwarp();
    unsigned any_row = 0;
    for (int r = 0; r < kRows; ++r) any_row |= words_[r * kWordRows + lane];
    unsigned masked = 0;
    for (int step = 0; step < kWordRows; step += steps) {
      const unsigned columns = ((1U << steps) - 1) << ((lane ^ step) & -steps);
      masked |= __any_sync(kWholeWarp, any_row & columns) != 0 ? 1U << step : 0;
    }
    return masked;
  }

  __device__ __forceinline__ bool kept(int row, int column) const { return (words_[row] & 1U << column) == 0; }

 private:
  static constexpr std::int64_t kNoMore = ~0U;

  unsigned* words_;
  RowSummary rows_;
  const std::uint64_t* skip_;
  unsigned listed_;  // the column of that skip
};

}  // namespace everypair::detail
