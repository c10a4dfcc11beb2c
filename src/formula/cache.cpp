// Keeps, checks and loads compiled formulas.
#include "everypair/formula/cache.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "everypair/core/fail.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kSealBytes = 16;

std::filesystem::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"EVERYPAIR_CACHE", ""}, {"XDG_CACHE_HOME", "everypair"}, {"HOME", ".cache/everypair"}}) {
    const char* value = std::getenv(variable);
    // The last part is empty, so that the parent is the folder itself however it was spelled.
    if (value != nullptr && *value != '\0') return (std::filesystem::absolute(value) / below / "").parent_path();
  }
  refuse("there is no home folder to keep compiled formulas in; set EVERYPAIR_CACHE");
}

bool is_private(const std::filesystem::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// It covers the name too, so that an entry is worthless under any other.
std::string seal_of(std::string_view library, const std::filesystem::path& entry) {
  return fmt::format("{:016x}", text_checksum(library, text_checksum(entry.filename().native())));
}

// Only saves compiling twice, so a file system without locks goes on without one.
class EntryLock {
 public:
  explicit EntryLock(const std::filesystem::path& entry)
      : path_(entry.string() + ".lock"), file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    flock(file_, LOCK_EX);
  }
  EntryLock(const EntryLock&) = delete;
  EntryLock& operator=(const EntryLock&) = delete;
  ~EntryLock() {
    unlink(path_.c_str());
    close(file_);
  }

 private:
  std::string path_;
  int file_;
};

class CompileFolder {
 public:
  explicit CompileFolder(const std::filesystem::path& cache) : path_(cache / "compiling-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      fail("cannot write to the cache {}: {}; set EVERYPAIR_CACHE to another folder", cache.string(),
           std::strerror(errno));
    }
  }
  CompileFolder(const CompileFolder&) = delete;
  CompileFolder& operator=(const CompileFolder&) = delete;
  ~CompileFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace

KernelCache::KernelCache(std::uint64_t headers) : headers_(headers), folder_(cache_folder()) {
  std::error_code seen_by_mkdir;
  std::filesystem::create_directories(folder_.parent_path(), seen_by_mkdir);
  if (mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    fail("cannot make the cache {}: {}; set EVERYPAIR_CACHE to another folder", folder_.string(), std::strerror(errno));
  }
  if (!is_private(folder_)) {
    refuse(
        "others own or can write the cache {0}, whose files are run as code; run chmod go-w {0}, or set "
        "EVERYPAIR_CACHE to a folder of your own",
        folder_.string());
  }
}

std::filesystem::path KernelCache::entry_of(const KernelSource& source) const {
  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", kToolchain.build, kToolchain.flags, kToolchain.libraries,
                                      headers_, source.text());
  return folder_ / fmt::format("{:016x}{:016x}.so", text_checksum(key, 0), text_checksum(key, 1));
}

bool KernelCache::holds(const KernelSource& source) const {
  const std::filesystem::path entry = entry_of(source);
  if (!is_private(entry)) return false;
  const std::string content = file_content(entry);
  return content.size() > kSealBytes &&
         content.ends_with(seal_of(std::string_view(content).substr(0, content.size() - kSealBytes), entry));
}

void KernelCache::add(const KernelSource& source) const {
  const std::filesystem::path entry = entry_of(source);
  const EntryLock lock(entry);
  if (holds(source)) return;
  const CompileFolder scratch(folder_);
  const std::filesystem::path built = compile_plugin(source.text(), scratch.path(), headers_);
  const std::string library = file_content(built);
  write_content(built, library + seal_of(library, entry));
  std::filesystem::permissions(built, std::filesystem::perms::owner_all);
  std::filesystem::rename(built, entry);
}

KernelMaker KernelCache::load(const KernelSource& source) const {
  void* library = dlopen(entry_of(source).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* maker = library == nullptr ? nullptr : dlsym(library, "everypair_kernel");
  if (maker == nullptr) fail("cannot load a compiled formula: {}", dlerror());
  return reinterpret_cast<KernelMaker>(maker);
}

}  // namespace everypair::detail
