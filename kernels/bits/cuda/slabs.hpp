// Rows repacked for the tensor cores. A slab is one step of a block of 128 rows: the first 128 bits of each, then the
// second. A block's slabs follow each other, so any run of blocks is one run of memory.
#pragma once
#include "everypair/kernels/bits/cuda/warp.hpp"
#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::tensor {

inline constexpr int kHalfSlabWords = kBlockColumns * 4;

// A narrow row is 128 or 256 bits and then their complement, so a product counts the bits in which two rows agree.
struct alignas(16) NarrowSlab {
  std::uint32_t words[2 * kHalfSlabWords];
};

// Any width. A block's last slab holds the terms of its rows, as Measure defines them.
struct alignas(16) WideSlab {
  std::uint32_t words[2 * kHalfSlabWords];
  int terms[kBlockColumns];
};

// Slabs go to shared memory this many at a time, and an array of them ends in as many spare ones.
inline constexpr int kStageSlabs = 4;

inline constexpr int kStepWords = kStepBits / 64;

EVERYPAIR_FUNCTION int steps_of(const WordRows& rows) {
  return static_cast<int>((rows.words + kStepWords - 1) / kStepWords);
}

// The 16 rows from `top` on, which is a multiple of 16, in one of their block's slabs.
template <class Slab>
EVERYPAIR_DEVICE Fragment load_fragment(const Slab& slab, RowNumber top) {
  const std::uint32_t* words = slab.words + top % kBlockColumns * 4 + lane();
  return {{__ldg(words), __ldg(words + kLanes), __ldg(words + kHalfSlabWords), __ldg(words + kHalfSlabWords + kLanes)}};
}

template <class Slab>
EVERYPAIR_DEVICE void store_half(Slab& slab, std::int64_t row, int half, std::uint64_t low, std::uint64_t high) {
  reinterpret_cast<ulonglong2*>(slab.words + half * kHalfSlabWords)[row % kBlockColumns] = {low, high};
}

EVERYPAIR_DEVICE std::uint64_t word_or_zero(const BitSide& side, const WordRows& plane, std::int64_t row, int word) {
  return row < side.rows && word < plane.words ? plane[row][word] : 0;
}

// A `Choice` says which row is packed at each place. A number past the last row stands for zeros.
struct EveryRow {
  EVERYPAIR_DEVICE std::int64_t operator()(std::int64_t place) const { return place; }
};

struct ListedRows {
  const RowNumber* rows;
  std::int64_t count;

  EVERYPAIR_DEVICE std::int64_t operator()(std::int64_t place) const { return place < count ? rows[place] : INT64_MAX; }
};

template <class Choice>
struct PackNarrow {
  BitSide side;
  Choice choice;
  NarrowSlab* slabs;
  int steps;

  __device__ void operator()(std::int64_t place) const {
    const std::int64_t row = choice(place);
    NarrowSlab* block = slabs + place / kBlockColumns * steps;
    for (int half = 0; half < steps; ++half) {
      const std::uint64_t low = word_or_zero(side, side.bits, row, 2 * half);
      const std::uint64_t high = word_or_zero(side, side.bits, row, 2 * half + 1);
      store_half(block[0], place, half, low, high);
      store_half(block[steps - 1], place, (half + steps) % 2, ~low, ~high);
    }
  }
};

// The steps of `known` come first.
template <class Choice>
struct PackWide {
  BitSide side;
  Choice choice;
  WideSlab* slabs;
  int steps;
  bool weighs_known;

  __device__ void operator()(std::int64_t place) const {
    const std::int64_t row = choice(place);
    const int known_steps = steps_of(side.known);
    int term = steps * kStepBits;
    for (int step = 0; step < steps; ++step) {
      const bool known = step < known_steps;
      const int first = (known ? step : step - known_steps) * kStepWords;
      std::uint64_t words[kStepWords];
      for (int n = 0; n < kStepWords; ++n) {
        words[n] = word_or_zero(side, known ? side.known : side.bits, row, first + n);
        if (known == weighs_known) term -= __popcll(words[n]);
      }
      WideSlab& slab = slabs[place / kBlockColumns * steps + step];
      store_half(slab, place, 0, words[0], words[1]);
      store_half(slab, place, 1, words[2], words[3]);
      slab.terms[place % kBlockColumns] = term;
    }
  }
};

}  // namespace everypair::detail::tensor
