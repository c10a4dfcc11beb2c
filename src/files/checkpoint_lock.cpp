// Takes the lock file, and keeps the holder's name in it.
#include "everypair/files/checkpoint_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <fstream>
#include <mutex>

#include "everypair/core/clock.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/state.hpp"
#include "everypair/files/staged_file.hpp"

namespace everypair::detail {
namespace {

// The holder looks at the file this often, and another run gives it several chances.
constexpr std::chrono::seconds kBetweenLooks(1);
constexpr double kSecondsToAnswer = 10;

// Containers and cloned hosts may share a host name, but not the id of a running kernel.
std::uint64_t host_id() {
  std::string id;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), id);
  return id.empty() ? random_token() : checksum(std::as_bytes(std::span(id)));
}

bool is_at(const File& file, const std::filesystem::path& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.descriptor(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

CheckpointLock::CheckpointLock(const std::string& checkpoint)
    : path_(side_folder(behind_links(checkpoint)) / "lock"), name_{host_id(), random_token()} {
  make_side_folder(behind_links(checkpoint));
  const int made = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (made >= 0) ::close(made);
  file_ = File(path_, O_RDWR | O_CREAT, path_.string());
  const File::Lock lock = file_.try_lock();
  bool is_free = lock != File::Lock::busy;
  if (is_free) {
    const bool is_sure = made >= 0 || (lock == File::Lock::taken && read_name().host == name_.host);
    try {
      write_name();
    } catch (const Error&) {
      if (is_sure) release();
      throw;
    }
    // A holder that ended meanwhile has removed the file that this run opened.
    is_free = (is_sure || name_stays()) && is_at(file_, path_);
  }
  if (!is_free) {
    refuse("another run is using the checkpoint {}; wait for it to end, or name another. If there is none, remove {}",
           checkpoint, path_.string());
  }
  keeper_ = std::jthread([this](const std::stop_token& stop) { keep_name(stop); });
}

CheckpointLock::~CheckpointLock() { release(); }

void CheckpointLock::release() {
  keeper_ = {};
  ::unlink(path_.c_str());
  file_ = {};
  ::rmdir(folder_of(path_).c_str());
}

CheckpointLock::Name CheckpointLock::read_name() const {
  Name name;
  file_.drop_cache();
  return file_.read_at(0, std::as_writable_bytes(std::span(&name, 1))) ? name : Name();
}

void CheckpointLock::write_name() const {
  file_.write_at(0, std::as_bytes(std::span(&name_, 1)));
  file_.sync();
}

bool CheckpointLock::name_stays() const {
  for (const Stopwatch clock; clock.seconds() < kSecondsToAnswer;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (read_name() != name_) return false;
  }
  return true;
}

void CheckpointLock::keep_name(const std::stop_token& stop) const {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock waiting(mutex);
  while (!never.wait_for(waiting, stop, kBetweenLooks, [&] { return stop.stop_requested(); })) {
    try {
      if (read_name() != name_) write_name();
    } catch (const Error&) {
      continue;  // the next save reports a disk that keeps failing
    }
  }
}

}  // namespace everypair::detail
