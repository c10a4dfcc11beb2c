// Products of 16-bit integers on x86 with AVX2 or AVX-512: up to twice as many a cycle as of floats.
#pragma once
#include "everypair/kernels/points/cpu/unit.hpp"

namespace everypair::detail::points {

template <int kBytes>
struct MaddStep {
  static constexpr const char* kName = kBytes == 32 ? "avx2, 16-bit filter" : "avx512, 16-bit filter";
  using Element = std::int16_t;
  using Vector __attribute__((vector_size(kBytes))) = Word;
  static constexpr int kRows = kBytes == 32 ? 6 : 8;
  static constexpr int kVectors = 2;
  static constexpr Word kColumnBias = 0;

  // In one statement and this order: with each sum straight after its product, Zen 3 takes a quarter longer.
  static void add(Vector (&sums)[kVectors], const Vector (&columns)[kVectors], Vector row) {
    Vector products;
    asm("vpmaddwd %3, %4, %2\n\tvpmaddwd %3, %5, %3\n\tvpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
        : "+v"(sums[0]), "+v"(sums[1]), "=&v"(products), "+v"(row)
        : "v"(columns[0]), "v"(columns[1]));
  }
};

}  // namespace everypair::detail::points
