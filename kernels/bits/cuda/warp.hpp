// A warp's share of a product of bit matrices, and the instruction that every card from Ampere on has for it.
#pragma once
#include <cstdint>

#include "everypair/kernels/cuda/teams.hpp"

namespace everypair::detail::tensor {

// In one step a warp takes 256 bits of 16 rows and of a block of 128 columns.
inline constexpr int kStepBits = 256;
inline constexpr int kWarpRows = 16;
inline constexpr int kBlockColumns = 128;
inline constexpr int kOctets = kBlockColumns / 8;

// Words 0 and 2 are a lane's part of row quad(), words 1 and 3 of row quad() + 8.
struct Fragment {
  std::uint32_t words[4];

  EVERYPAIR_DEVICE Fragment complement() const { return {{~words[0], ~words[1], ~words[2], ~words[3]}}; }
};

// values[n][2 * h + e] belongs to row quad() + 8 * h and column 8 * n + 2 * place_in_quad() + e.
struct Products {
  int values[kOctets][4];
};

// Adds popcount(row & column) for one octet of columns, of which a lane brings two words of column quad().
EVERYPAIR_DEVICE void multiply_octet(int (&sums)[4], const Fragment& rows, std::uint32_t low, std::uint32_t high) {
  asm volatile(
      "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.words[0]), "r"(rows.words[1]), "r"(rows.words[2]), "r"(rows.words[3]), "r"(low), "r"(high));
}

}  // namespace everypair::detail::tensor
