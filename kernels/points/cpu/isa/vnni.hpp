// Products of bytes on x86 with AVX-512 VNNI: four times as many a cycle as of floats.
#pragma once
#include "everypair/kernels/points/cpu/unit.hpp"

namespace everypair::detail::points {

struct VnniStep {
  static constexpr const char* kName = "vnni, 8-bit filter";
  using Element = std::int8_t;
  using Vector = Word __attribute__((vector_size(64)));
  static constexpr int kRows = 8;
  static constexpr int kVectors = 2;
  static constexpr Word kColumnBias = 128;

  // A template, so that a build for another processor may include this.
  template <class Words>
  static void add(Words (&sums)[kVectors], const Words (&columns)[kVectors], Words row) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums[0]) : "v"(columns[0]), "v"(row));
    asm("vpdpbusd %2, %1, %0" : "+v"(sums[1]) : "v"(columns[1]), "v"(row));
  }
};

}  // namespace everypair::detail::points
