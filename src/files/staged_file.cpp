// Partial files: their names, their clearing away, and the rename that ends them.
#include "everypair/files/staged_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/core/state.hpp"

namespace everypair::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kTokenDigits = 16;
constexpr const char* kPublishedNote = "published";

// The files that no checkpoint refers to, where a signal handler can find them. Only a few exist at once.
std::array<std::atomic<const char*>, 4> files_to_discard;

void replace_file_to_discard(const char* old_path, const char* new_path) {
  for (std::atomic<const char*>& slot : files_to_discard) {
    if (const char* expected = old_path; slot.compare_exchange_strong(expected, new_path)) return;
  }
}

void discard_files_and_die(int signal) {
  for (const std::atomic<const char*>& slot : files_to_discard) {
    if (const char* const path = slot) ::unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string partial_prefix(const fs::path& destination, const std::string& checkpoint) {
  const std::string name = destination.filename().string().substr(0, 200);
  if (checkpoint.empty()) return name + ".partial-";
  const std::string owner = fs::weakly_canonical(fs::absolute(checkpoint)).string();
  return fmt::format("{}.resumable-{:08x}", name, checksum(std::as_bytes(std::span(owner))) >> 32);
}

std::vector<fs::path> partial_files(const fs::path& destination, const std::string& checkpoint) {
  const std::string prefix = partial_prefix(destination, checkpoint);
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(destination), unreadable)) {
    const std::string name = entry.path().filename().string();
    if (name.size() == prefix.size() + kTokenDigits && name.starts_with(prefix) &&
        name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos) {
      found.push_back(entry.path());
    }
  }
  return found;
}

// Where the file system has no locks, only its age can tell.
bool is_abandoned(const fs::path& path) {
  try {
    const File::Lock lock = File(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK, path.string()).try_lock();
    if (lock != File::Lock::not_offered) return lock == File::Lock::taken;
    return fs::file_time_type::clock::now() - fs::last_write_time(path) > std::chrono::days(1);
  } catch (const std::runtime_error&) {
    return false;  // it is gone, or another user's
  }
}

// Tells a file from any other that might take its name; a rename keeps it.
std::string stamp_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{}-{}-{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

StagedFile::StagedFile(const std::string& destination, const std::string& checkpoint)
    : destination_(behind_links(destination)), checkpoint_(checkpoint) {
  remove_abandoned(destination);
  if (!checkpoint.empty()) {
    for (const fs::path& old : partial_files(destination_, checkpoint)) ::unlink(old.c_str());
  }
  path_ = folder_of(destination_) / fmt::format("{}{:016x}", partial_prefix(destination_, checkpoint), random_token());
  file_ = File(path_, O_RDWR | O_CREAT | O_EXCL, destination);
  replace_file_to_discard(nullptr, path_.c_str());
  // The lock ends with the process, which is how others tell an abandoned file.
  file_.try_lock();
  struct stat earlier {};
  if (::stat(destination_.c_str(), &earlier) == 0) ::fchmod(file_.descriptor(), (earlier.st_mode & 0777) | 0600);
}

StagedFile::StagedFile(const std::string& destination, const std::string& checkpoint, const std::string& name)
    : destination_(behind_links(destination)),
      checkpoint_(checkpoint),
      path_(folder_of(destination_) / fs::path(name).filename()),
      kept_(true) {
  if (!fs::exists(path_)) {
    // A run that died between publishing the file and removing its checkpoint left a note.
    std::string note;
    std::getline(std::ifstream(side_folder(checkpoint) / kPublishedNote), note);
    if (note != path_.filename().string() + ' ' + stamp_of(destination_)) {
      refuse(
          "{} is missing, and holds the work of the checkpoint {}; give the -o of the run that began it, or remove the "
          "checkpoint to start again",
          path_.string(), checkpoint);
    }
    fs::rename(destination_, path_);
  }
  file_ = File(path_, O_RDWR, destination);
}

StagedFile::~StagedFile() {
  if (!kept_) ::unlink(path_.c_str());
  replace_file_to_discard(path_.c_str(), nullptr);
}

void StagedFile::keep() {
  kept_ = true;
  replace_file_to_discard(path_.c_str(), nullptr);
}

void StagedFile::publish() {
  file_.sync();
  if (kept_) {
    make_side_folder(checkpoint_);
    const fs::path where = side_folder(checkpoint_) / kPublishedNote;
    const std::string note = path_.filename().string() + ' ' + stamp_of(path_);
    const File file(where, O_WRONLY | O_CREAT | O_TRUNC, where.string());
    file.append(std::as_bytes(std::span(note)));
    file.sync();
    sync_folder(folder_of(where));
  }
  if (::rename(path_.c_str(), destination_.c_str()) != 0) {
    fail("cannot write {}: {}", destination_.string(), std::strerror(errno));
  }
  keep();
  sync_folder(folder_of(destination_));
}

fs::path partial_path(const std::string& destination, std::uint64_t token) {
  const fs::path target = behind_links(destination);
  return folder_of(target) / fmt::format("{}{:016x}", partial_prefix(target, {}), token);
}

void remove_abandoned(const std::string& destination) {
  for (const fs::path& path : partial_files(behind_links(destination), {})) {
    if (is_abandoned(path)) ::unlink(path.c_str());
  }
}

fs::path behind_links(fs::path path) {
  std::error_code unknown;
  for (int depth = 0; depth < 40 && fs::is_symlink(path, unknown); ++depth) {
    path = folder_of(path) / fs::read_symlink(path);
  }
  return path;
}

fs::path side_folder(const std::string& checkpoint) { return checkpoint + ".files"; }

void make_side_folder(const std::string& checkpoint) {
  std::error_code error;
  fs::create_directory(side_folder(checkpoint), error);
  if (error) fail("cannot make the folder {}: {}", side_folder(checkpoint).string(), error.message());
}

void remove_side_files(const std::string& checkpoint) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(side_folder(checkpoint), absent)) {
    const fs::path& path = entry.path();
    const bool holds_work = path.extension() == kSegmentEnding || path.extension() == kPiecesEnding;
    if (holds_work || path.filename() == kPublishedNote) ::unlink(path.c_str());
  }
  ::rmdir(side_folder(checkpoint).c_str());
}

void discard_partial_files_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(signal, discard_files_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void check_writable(const std::string& path) {
  if (path.empty()) return;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) refuse("cannot write {}: it is a folder", path);
  if (fs::exists(status) && !fs::is_regular_file(status)) refuse("cannot write {}: it is not a plain file", path);
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse("cannot write {}: {}", path, std::strerror(errno));
  try {
    const StagedFile trial(path);
  } catch (const Error& problem) {
    throw Error(problem.what());
  }
}

}  // namespace everypair::detail
