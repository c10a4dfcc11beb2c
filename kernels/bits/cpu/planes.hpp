// Bit slicing. A plane is a vector register that holds one bit position of a block of columns. Adding the planes of a
// row's set bits counts the bits that the row shares with every column of the block at once.
//
// Bounded by vector logic: five operations a set bit (two with AVX-512) and 72 to turn the count's planes into bytes.
#pragma once
#include <array>
#include <cstdint>
#include <cstring>

#include "everypair/kernels/portability.hpp"

#if defined(__AVX512BW__)
#include "everypair/kernels/bits/cpu/isa/avx512.hpp"
#elif defined(__AVX2__)
#include "everypair/kernels/bits/cpu/isa/avx2.hpp"
#else
#include "everypair/kernels/bits/cpu/isa/baseline.hpp"
#endif

namespace everypair::detail::cpu_bits {

inline constexpr int kBlock = 8 * sizeof(Plane);  // columns

// A value for each column of a block.
template <class T>
struct alignas(64) PerColumn : std::array<T, kBlock> {};

using Octet = std::array<Plane, 8>;

// A bit, in every column.
inline constexpr std::array<Plane, 2> kFilledPlanes{Plane{}, ~Plane{}};

// The set bits of each 64-bit lane.
#if defined(__AVX512BW__) && defined(__AVX512VPOPCNTDQ__)
inline constexpr bool kHasVectorPopcount = true;
EVERYPAIR_FUNCTION Plane ones_in_lanes(Plane plane) { return Plane(_mm512_popcnt_epi64(__m512i(plane))); }
#else
inline constexpr bool kHasVectorPopcount = false;
EVERYPAIR_FUNCTION Plane ones_in_lanes(Plane plane) {
  for (int lane = 0; lane < kBlock / 64; ++lane) plane[lane] = __builtin_popcountll(plane[lane]);
  return plane;
}
#endif

// Swaps the number of a plane with the number of a bit in a byte. Columns are laid out so that this turns a byte for
// each column, in their order, into eight planes, and back.
EVERYPAIR_FUNCTION void transpose(Octet& planes) {
  constexpr std::array<std::uint64_t, 3> kLowHalves{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
#pragma GCC unroll 3
  for (int level = 0; level < 3; ++level) {
    const int step = 1 << level;
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) {
      if ((k & step) != 0) continue;
      const Plane differ = (planes[k] >> step ^ planes[k + step]) & kLowHalves[level];
      planes[k + step] ^= differ;
      planes[k] ^= differ << step;
    }
  }
}

// Lists of planes come in groups of this many, and one count takes no more than a byte can hold.
inline constexpr int kGroup = 8;
inline constexpr int kMostInCount = 240;

// Adds 2^Digits planes, listed by their offsets in bytes, to the lowest digits of a count. Returns the carry.
template <int Digits>
EVERYPAIR_FUNCTION Plane add_listed(const Plane* planes, const std::uint32_t* list, Octet& digits) {
  if constexpr (Digits == 0) {
    return *reinterpret_cast<const Plane*>(reinterpret_cast<const char*>(planes) + *list);
  } else {
    const Plane first = add_listed<Digits - 1>(planes, list, digits);
    const Plane second = add_listed<Digits - 1>(planes, list + (1 << (Digits - 1)), digits);
    return add_planes(digits[Digits - 1], first, second);
  }
}

template <int Digit>
EVERYPAIR_FUNCTION void carry_into(Plane carry, Octet& digits) {
#pragma GCC unroll 8
  for (int digit = Digit; digit < 8; ++digit) {
    const Plane next = digits[digit] & carry;
    digits[digit] ^= carry;
    carry = next;
  }
}

// For each column, how many of the listed planes have its bit.
EVERYPAIR_FUNCTION void count_planes(const Plane* planes, const std::uint32_t* list, std::int64_t size,
                                     PerColumn<std::uint8_t>& counts) {
  Octet digits{};
  if (size % (2 * kGroup) != 0) {
    digits[3] = add_listed<3>(planes, list, digits);
    list += kGroup;
  }
  for (std::int64_t left = size / (2 * kGroup); left > 0; --left, list += 2 * kGroup) {
    carry_into<4>(add_listed<4>(planes, list, digits), digits);
  }
  transpose(digits);
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) std::memcpy(counts.data() + k * sizeof(Plane), &digits[k], sizeof(Plane));
}

}  // namespace everypair::detail::cpu_bits
