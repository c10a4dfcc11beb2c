// Keeps, checks and loads compiled formulas.
#include "everypair/formula/cache.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kSealBytes = 16;
constexpr std::string_view kCompiling = "compiling-";
constexpr std::string_view kLock = ".lock";

// Empty where no variable names one.
std::filesystem::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"EVERYPAIR_CACHE", ""}, {"XDG_CACHE_HOME", "everypair"}, {"HOME", ".cache/everypair"}}) {
    const char* value = std::getenv(variable);
    // The last part is empty, so that the parent is the folder itself however it was spelled.
    if (value != nullptr && *value != '\0') return (std::filesystem::absolute(value) / below / "").parent_path();
  }
  return {};
}

bool is_private(const std::filesystem::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// It covers the name too, so that an entry is worthless under any other.
std::string seal_of(std::string_view library, const std::filesystem::path& entry) {
  return fmt::format("{:016x}", text_checksum(library, text_checksum(entry.filename().native())));
}

// Only saves compiling twice, so a run goes on without it where there are no locks, or where its holder has stalled.
class EntryLock {
 public:
  explicit EntryLock(const std::filesystem::path& entry)
      : path_(entry.string().append(kLock)),
        file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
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

// How the names of compile folders start, for all processes whose ids mean the same as ours: those of one boot of one
// host, and of one container.
std::string local_prefix() {
  std::error_code unknown;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string place = host.data() + file_content("/proc/sys/kernel/random/boot_id") +
                            std::filesystem::read_symlink("/proc/self/ns/pid", unknown).string();
  return fmt::format("{}{:016x}-", kCompiling, text_checksum(place));
}

// Longer than any compile, and than any difference between the clocks of two hosts.
bool is_a_day_old(const std::filesystem::path& path) {
  std::error_code gone;
  const auto written = std::filesystem::last_write_time(path, gone);
  return !gone && std::filesystem::file_time_type::clock::now() - written > std::chrono::hours(24);
}

bool is_free_lock(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const bool free = flock(file, LOCK_EX | LOCK_NB) == 0;
  close(file);
  return free;
}

// Of a process elsewhere, nothing can be known but the age of what it made.
bool is_abandoned(const std::filesystem::path& path, const std::string& local) {
  const std::string name = path.filename();
  constexpr std::size_t kEntryDigits = 32;
  if (name.find_first_not_of("0123456789abcdef") == kEntryDigits && name.ends_with(kLock)) {
    return is_a_day_old(path) || is_free_lock(path);
  }
  if (!name.starts_with(local)) return name.starts_with(kCompiling) && is_a_day_old(path);
  const auto owner = static_cast<pid_t>(std::strtol(&name[local.size()], nullptr, 10));
  return (kill(owner, 0) != 0 && errno == ESRCH) || is_a_day_old(path);
}

class CompileFolder {
 public:
  explicit CompileFolder(const std::filesystem::path& cache)
      : path_(cache / fmt::format("{}{}-XXXXXX", local_prefix(), getpid())) {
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

KernelCache::KernelCache(const Prebuilt& built, std::filesystem::path include)
    : built_(built), include_(std::move(include)), folder_(cache_folder()) {
  if (folder_.empty()) refuse("there is no home folder to keep compiled formulas in; set EVERYPAIR_CACHE");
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

bool KernelCache::is_named() { return !cache_folder().empty(); }

bool KernelCache::exists() {
  std::error_code unreadable;
  return std::filesystem::is_directory(cache_folder(), unreadable);
}

std::filesystem::path KernelCache::entry_of(const KernelSource& source) const {
  std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", kToolchain.build, kToolchain.flags, kToolchain.libraries,
                                built_.headers, kToolchain.uses_nvrtc ? source.cuda_text() : source.text());
  for (const std::string& word : run_time_arguments()) key += word;
  return folder_ / fmt::format("{:016x}{:016x}.{}", text_checksum(key, 0), text_checksum(key, 1),
                               kToolchain.uses_nvrtc ? "cuda" : "so");
}

std::optional<std::string> KernelCache::read(const KernelSource& source) const {
  const std::filesystem::path entry = entry_of(source);
  if (!is_private(entry)) return std::nullopt;
  const std::string content = file_content(entry);
  if (content.size() <= kSealBytes) return std::nullopt;
  std::string code = content.substr(0, content.size() - kSealBytes);
  if (!content.ends_with(seal_of(code, entry))) return std::nullopt;
  return code;
}

void KernelCache::remove_leftovers() const {
  const std::string local = local_prefix();
  std::error_code ignored;
  for (std::filesystem::directory_iterator file(folder_, ignored), end; file != end; file.increment(ignored)) {
    if (is_abandoned(file->path(), local)) std::filesystem::remove_all(file->path(), ignored);
  }
}

void KernelCache::add(const KernelSource& source) const {
  const std::filesystem::path entry = entry_of(source);
  const EntryLock lock(entry);
  if (holds(source)) return;
  const CompileFolder scratch(folder_);
  const std::string library =
      kToolchain.uses_nvrtc ? compile_image(source, built_)
                            : file_content(compile_plugin(source.text(), scratch.path(), built_.headers, include_));
  const std::filesystem::path built = std::filesystem::path(scratch.path()) / "sealed";
  write_content(built, library + seal_of(library, entry));
  std::filesystem::permissions(built, std::filesystem::perms::owner_all);
  // A sound entry is never replaced: on NFS, that would take it from under a host that is running it.
  if (link(built.c_str(), entry.c_str()) != 0 && !holds(source)) std::filesystem::rename(built, entry);
}

KernelMaker KernelCache::load(const KernelSource& source) const {
  void* library = dlopen(entry_of(source).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* maker = library == nullptr ? nullptr : dlsym(library, "everypair_kernel");
  if (maker == nullptr) fail("cannot load a compiled formula: {}", dlerror());
  return reinterpret_cast<KernelMaker>(maker);
}

}  // namespace everypair::detail
