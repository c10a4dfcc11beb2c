// What this build is made of. Needs no running Kokkos.
#pragma once
#include <string>

namespace everypair::detail {

inline constexpr const char* kVersion = EVERYPAIR_VERSION;

struct BuildInfo {
  std::string backend;              // Kokkos's name for the execution space: OpenMP, Cuda
  std::string vector_instructions;  // AVX-512, AVX2, NEON or none
  std::string kokkos;               // versions
  std::string compiler;
  std::string sleef;
  std::string mpi;
};

BuildInfo build_info();

}  // namespace everypair::detail
