// NVRTC is loaded only when it is needed, so a machine without it still runs all but new formulas.
#include "everypair/formula/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "everypair/core/fail.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

class Nvrtc {
 public:
  explicit Nvrtc(const std::filesystem::path& path) : library_(dlopen(path.c_str(), RTLD_NOW)) {
    if (library_ == nullptr) library_ = dlopen(path.filename().c_str(), RTLD_NOW);
    if (library_ == nullptr) {
      fail(
          "cannot load CUDA's compiler library: {}. Cached formulas do not need it. For this one, add its folder to "
          "LD_LIBRARY_PATH, or run the same command as `everypair compile ...` on a machine that has it and shares the "
          "cache (EVERYPAIR_CACHE).",
          dlerror());
    }
    call("nvrtcVersion", &version_.first, &version_.second);
    // It asks for this by name, and does not look beside itself.
    Dl_info own{};
    if (dladdr(dlsym(library_, "nvrtcVersion"), &own) == 0) return;
    const std::string companion = fmt::format("libnvrtc-builtins.so.{}.{}", version_.first, version_.second);
    dlopen(std::filesystem::path(own.dli_fname).replace_filename(companion).c_str(), RTLD_NOW);
  }

  bool is_at_least(int major, int minor) const { return version_ >= std::pair(major, minor); }

  // The arguments must have the very types that nvrtc.h declares. Returns whether it succeeded.
  template <class... Arguments>
  bool call(const std::string& name, Arguments... arguments) const {
    void* const function = dlsym(library_, name.c_str());
    if (function == nullptr) fail("CUDA's compiler library has no {}", name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

  // `kind` is PTX, CUBIN or ProgramLog. Texts end with a zero byte.
  std::string output(void* program, const std::string& kind) const {
    std::size_t size = 0;
    call("nvrtcGet" + kind + "Size", program, &size);
    std::string bytes(size, '\0');
    if (size > 0) call("nvrtcGet" + kind, program, bytes.data());
    return bytes;
  }

 private:
  void* library_;
  std::pair<int, int> version_;
};

}  // namespace

std::vector<HeaderText> read_cuda_headers(const std::filesystem::path& include) {
  constexpr std::string_view kDirective = "#include ";
  constexpr std::string_view kStandIns = "everypair/kernels/nvrtc/stand_ins.hpp";
  std::vector<HeaderText> headers;
  const auto add = [&](std::string_view name) {
    if (std::ranges::find(headers, name, &HeaderText::name) != headers.end()) return;
    // These are for a CPU's vectors.
    if (name.ends_with("/vector.hpp") || name.find("/avx") != name.npos) return;
    headers.push_back({std::string(name), name.starts_with("everypair/")
                                              ? file_content(include / name)
                                              : fmt::format("#include \"{}\"\n", kStandIns)});
  };
  add(kCudaHeader);
  for (std::size_t n = 0; n < headers.size(); ++n) {  // NOLINT(modernize-loop-convert): it grows
    std::istringstream lines(headers[n].text);
    for (std::string line; std::getline(lines, line);) {
      const std::size_t first = kDirective.size() + 1;
      if (line.starts_with(kDirective)) add(line.substr(first, line.find_first_of("\">", first) - first));
    }
  }
  return headers;
}

std::string compile_for_cuda(const KernelSource& source, std::span<const HeaderText> headers,
                             const std::filesystem::path& library, std::string_view architecture) {
  static const Nvrtc nvrtc(library);
  const std::string target = fmt::format("-arch=sm_{}", architecture);
  std::vector<const char*> options{target.c_str(),    "-std=c++20",      "--fmad=false",
                                   "-default-device", "--device-int128", "-w"};
  if (nvrtc.is_at_least(12, 4)) options.push_back("--minimal");
  if (nvrtc.is_at_least(12, 9)) options.push_back("--no-cache");

  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const HeaderText& header : headers) {
    names.push_back(header.name.c_str());
    texts.push_back(header.text.c_str());
  }
  void* program = nullptr;
  if (!nvrtc.call("nvrtcCreateProgram", &program, source.cuda_text().c_str(), "formula.cu",
                  static_cast<int>(names.size()), texts.data(), names.data())) {
    fail("NVRTC could not take the formula");
  }
  const auto destroy = [](void* made) { nvrtc.call("nvrtcDestroyProgram", &made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  if (!nvrtc.call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data())) {
    constexpr std::size_t kLogShown = 2000;
    fail("NVRTC could not compile the formula. It said:\n{}",
         nvrtc.output(program, "ProgramLog").substr(0, kLogShown).c_str());
  }
  return nvrtc.output(program, "PTX") + nvrtc.output(program, "CUBIN");
}

}  // namespace everypair::detail
