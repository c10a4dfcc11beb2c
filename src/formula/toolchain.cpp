// Runs the compiler: without a shell, in a folder of its own, on files with fixed names.
#include "everypair/formula/toolchain.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "everypair/core/fail.hpp"
#include "everypair/core/instruction_set.hpp"
#include "everypair/core/state.hpp"

// Weak, for the generator of the built-ins does not link SLEEF.
extern "C" __attribute__((weak)) double Sleef_log_u10(double);  // NOLINT(readability-identifier-naming)

namespace everypair::detail {
namespace {

constexpr std::string_view kWithoutCompiler =
    "Cached formulas need no compiler. For this one, run the same command as `everypair compile ...` on "
    "a machine that has the compiler and shares the cache (EVERYPAIR_CACHE), or name the compiler in EVERYPAIR_CXX.";

void append_list(std::vector<std::string>& words, std::string_view list) {
  std::istringstream items{std::string(list)};
  for (std::string item; std::getline(items, item, ';');) {
    constexpr std::string_view kGroup = "SHELL:";  // CMake's mark for several words
    if (item.starts_with(kGroup)) {
      std::istringstream group(item.substr(kGroup.size()));
      for (std::string word; group >> word;) words.push_back(word);
    } else if (!item.empty()) {
      words.push_back(item);
    }
  }
}

std::string compiler_to_run() {
  if (const char* named = std::getenv("EVERYPAIR_CXX"); named != nullptr && *named != '\0') {
    return std::strchr(named, '/') == nullptr ? named : std::filesystem::absolute(named).string();
  }
  const std::filesystem::path built_with(kToolchain.compiler);
  return std::filesystem::exists(built_with) ? built_with : built_with.filename();
}

std::filesystem::path matching_headers(std::uint64_t expected, const std::filesystem::path& named) {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  const auto beside = (program.parent_path() / kToolchain.installed_headers).lexically_normal();
  const std::filesystem::path& installed = named.empty() ? beside : named;
  for (const auto& include : {installed, beside, std::filesystem::path(kToolchain.build_headers)}) {
    if (std::filesystem::exists(include / "everypair/kernels") && headers_checksum(include) == expected) return include;
  }
  fail(
      "cannot compile the formula: neither {} nor {} holds the headers that this program was built from; install or "
      "build it again",
      installed.string(), kToolchain.build_headers);
}

// Returns whether it succeeded. What it prints goes to the file `log` in `folder`.
bool run_compiler(std::vector<std::string> words, const std::filesystem::path& folder) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 29
  words.insert(words.begin(), {"/usr/bin/env", "--chdir", folder});
#else
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
#endif
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (folder / "log").c_str(), O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run the compiler {}: {}. {}", words[0], std::strerror(error), kWithoutCompiler);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("cannot wait for the compiler {}: {}", words[0], std::strerror(errno));
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

std::vector<std::string> run_time_arguments() {
  const InstructionSet* const set = chosen_instruction_set();
  if (set == nullptr) return {};
  std::vector<std::string> words{std::string(set->flag)};
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&Sleef_log_u10), &library) != 0) {
    std::error_code gone;
    words.push_back(std::filesystem::canonical(library.dli_fname, gone));
  }
  return words;
}

bool has_compiler() {
  if (kToolchain.uses_nvrtc) return true;
  const std::string compiler = compiler_to_run();
  if (compiler.find('/') != std::string::npos) return access(compiler.c_str(), X_OK) == 0;
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path == nullptr ? "" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / compiler).c_str(), X_OK) == 0) return true;
  }
  return false;
}

std::uint64_t text_checksum(std::string_view text, std::uint64_t seed) {
  return checksum(std::as_bytes(std::span(text)), seed);
}

std::uint64_t headers_checksum(const std::filesystem::path& include) {
  const std::filesystem::path kernels = include / "everypair/kernels";
  std::vector<std::filesystem::path> files{kernels / "portability.hpp", kernels / "tile_grid.hpp",
                                           kernels / "reducers/key.hpp", kernels / "reducers/candidate_buffer.hpp",
                                           include / "everypair/exec/device.hpp"};
  for (const char* folder : {"math", "merge", "nvrtc", "rows", "sum"}) {
    std::error_code missing;
    for (const auto& file : std::filesystem::recursive_directory_iterator(kernels / folder, missing)) {
      if (file.path().extension() == ".hpp") files.push_back(file);
    }
  }
  std::sort(files.begin(), files.end());
  std::uint64_t sum = 0;
  for (const auto& file : files) sum = text_checksum(file_content(file), sum);
  return sum;
}

std::filesystem::path compile_plugin(const std::string& source, const std::filesystem::path& folder,
                                     std::uint64_t headers, const std::filesystem::path& include) {
  if (!kToolchain.can_load) {
    fail("formulas on this GPU need Kokkos as a shared library; build Kokkos with -DBUILD_SHARED_LIBS=ON");
  }
  // Through a link, because GPU compilers hand paths on to a shell of their own.
  std::filesystem::create_directory_symlink(matching_headers(headers, include), folder / "include");
  write_content(folder / "kernel.cpp", source);

  std::vector<std::string> words{compiler_to_run()};
  append_list(words, kToolchain.flags);
  append_list(words, "-Iinclude;kernel.cpp;-o;kernel.so");
  append_list(words, kToolchain.libraries);
  for (std::string& word : run_time_arguments()) words.push_back(std::move(word));
  if (!run_compiler(words, folder)) {
    constexpr std::size_t kLogShown = 2000;
    fail("{} could not compile the formula. {} It said:\n{}", words[0], kWithoutCompiler,
         file_content(folder / "log").substr(0, kLogShown));
  }
  return folder / "kernel.so";
}

std::string compile_image(const KernelSource& source, const Prebuilt& built) {
  return compile_for_cuda(source, built.cuda_headers(), kToolchain.compiler, kToolchain.flags);
}

std::string file_content(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void write_content(const std::filesystem::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  if (!file) fail("cannot write {}: {}", path.string(), std::strerror(errno));
}

}  // namespace everypair::detail
