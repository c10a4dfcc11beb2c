// Compiles a formula for CUDA with NVRTC, which is a library: it needs no compiler, no files and no GPU.
#pragma once
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "everypair/formula/program.hpp"

namespace everypair::detail {

struct HeaderText {
  std::string name;  // as it is included
  std::string text;
};

// All that `KernelSource::cuda_text` includes, from the folder that holds `everypair/`.
std::vector<HeaderText> read_cuda_headers(const std::filesystem::path& include);

// Returns an image: the PTX, a zero byte, and the machine code for `architecture`, as 90. The first call loads the
// library: that file, or else one of its name from wherever the system looks.
std::string compile_for_cuda(const KernelSource& source, std::span<const HeaderText> headers,
                             const std::filesystem::path& library, std::string_view architecture);

}  // namespace everypair::detail
