// How this build compiles a kernel at run time.
#pragma once
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "everypair/formula/nvrtc.hpp"

namespace everypair::detail {

// CMake fills it in. Lists are separated by semicolons.
struct Toolchain {
  std::string_view build;  // the versions of everypair, the compiler and Kokkos
  std::string_view compiler;
  std::string_view flags;  // with the instruction set spelled out, so that a login node compiles for compute nodes
  std::string_view libraries;
  std::string_view installed_headers;  // from the folder of the program
  std::string_view build_headers;
  bool on_gpu = false;
  bool can_load = true;  // a GPU plugin must share the program's Kokkos

  // A CUDA build runs no compiler and loads no plugin: `compiler` is NVRTC's library, and `flags` the architecture.
  bool uses_nvrtc = false;
};

extern const Toolchain kToolchain;

struct PrebuiltKernel {
  std::uint64_t key;
  KernelMaker make;
};

struct Prebuilt {
  std::uint64_t headers;  // their checksum when the program was built
  std::span<const PrebuiltKernel> kernels;
  std::vector<HeaderText> (*cuda_headers)();  // none unless NVRTC needs them
};

// Generated, in the library of built-ins.
Prebuilt prebuilt();

std::uint64_t text_checksum(std::string_view text, std::uint64_t seed = 0);

// Of the headers that generated kernels include, below the folder that holds `everypair/`.
std::uint64_t headers_checksum(const std::filesystem::path& include);

// What a build with several instruction sets adds to the compiler's arguments: the set that it chose, and the SLEEF
// that it loaded, which a wheel holds under a name of its own.
std::vector<std::string> run_time_arguments();

// Whether there is a program to run as the compiler.
bool has_compiler();

// Compiles `source` to a shared library in the empty `folder`, and returns its path. The headers with that checksum are
// in `include`, or beside the program, or where it was built.
std::filesystem::path compile_plugin(const std::string& source, const std::filesystem::path& folder,
                                     std::uint64_t headers, const std::filesystem::path& include);

// The same for NVRTC, which returns an image.
std::string compile_image(const KernelSource& source, const Prebuilt& built);

// Empty where the file cannot be read.
std::string file_content(const std::filesystem::path& path);
void write_content(const std::filesystem::path& path, std::string_view content);

}  // namespace everypair::detail
