// Products of bytes on Intel's AMX: four tiles of sums, from two of rows and two of columns. Bound by loading the
// tiles.
#pragma once
#include <unistd.h>

#include "everypair/kernels/points/cpu/unit.hpp"

namespace everypair::detail::points {

// Eight tiles of 16 lines of 64 bytes, as `ldtilecfg` reads it.
struct alignas(64) TileConfiguration {
  std::uint8_t palette = 1;
  std::uint8_t reserved[15] = {};
  std::uint16_t line_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  std::uint8_t lines[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};

// In assembly, since GCC's intrinsics do not say which memory they touch.
struct AmxInstructions {
  // Linux lends the tiles only to a process that asks, and only where the processor has them.
  static bool are_granted() {
    constexpr long kArchPrctl = 158;
    constexpr long kRequestPermission = 0x1023;
    constexpr long kTileData = 18;
    return syscall(kArchPrctl, kRequestPermission, kTileData) == 0;
  }

  template <class Configuration>
  static void configure(const Configuration& configuration) {
    asm volatile("ldtilecfg %0" ::"m"(configuration));
  }
  template <int kUnused = 0>
  static void release() {
    asm volatile("tilerelease" ::);
  }
  template <int kTile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" ::"i"(kTile));
  }
  template <int kTile>
  static void load(const Word* from, std::int64_t stride_bytes) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride_bytes), "i"(kTile) : "memory");
  }
  template <int kTile>
  static void store(Word* to, std::int64_t stride_bytes) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(stride_bytes), "i"(kTile) : "memory");
  }
  template <int kSums, int kRows, int kColumns>
  static void multiply_add() {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kRows), "i"(kColumns));
  }
};

template <class Tiles>
struct AmxUnit {
  static constexpr const char* kName = "amx, 8-bit filter";
  using Element = std::int8_t;
  static constexpr int kRows = 32;
  static constexpr int kColumns = 32;
  static constexpr int kWordsAtOnce = 16;
  static constexpr Word kColumnBias = 0;

  AmxUnit() { Tiles::configure(TileConfiguration{}); }
  AmxUnit(const AmxUnit&) = delete;
  ~AmxUnit() { Tiles::release(); }

  template <class Meanwhile>
  __attribute__((always_inline)) void multiply(const Word* rows, const Word* columns, std::int64_t words,
                                               Word (&sums)[kRows][kColumns], const Meanwhile& meanwhile) const {
    constexpr std::int64_t kLine = kGroupColumns * sizeof(Word);
    const std::int64_t row_bytes = words * std::int64_t{sizeof(Word)};
    Tiles::template zero<0>();
    Tiles::template zero<1>();
    Tiles::template zero<2>();
    Tiles::template zero<3>();
    for (std::int64_t k = 0; k < words; k += kWordsAtOnce) {
      Tiles::template load<4>(rows + k, row_bytes);
      Tiles::template load<6>(columns + k * kGroupColumns, kLine);
      Tiles::template multiply_add<0, 4, 6>();
      Tiles::template load<7>(columns + (words + k) * kGroupColumns, kLine);
      Tiles::template multiply_add<1, 4, 7>();
      Tiles::template load<5>(rows + 16 * words + k, row_bytes);
      Tiles::template multiply_add<2, 5, 6>();
      Tiles::template multiply_add<3, 5, 7>();
      meanwhile();
    }
    Tiles::template store<0>(&sums[0][0], sizeof sums[0]);
    Tiles::template store<1>(&sums[0][16], sizeof sums[0]);
    Tiles::template store<2>(&sums[16][0], sizeof sums[0]);
    Tiles::template store<3>(&sums[16][16], sizeof sums[0]);
  }
};

}  // namespace everypair::detail::points
