// POSIX file calls with their errors turned into messages.
#include "everypair/files/file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kWriteBackBytes = 16 << 20;

}  // namespace

File::File(const std::filesystem::path& path, int flags, std::string name) : name_(std::move(name)) {
  descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_to((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File File::standard_output() {
  File file;
  file.name_ = "standard output";
  file.descriptor_ = ::dup(STDOUT_FILENO);
  if (file.descriptor_ < 0) file.fail_to("write");
  return file;
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (is_open()) ::close(descriptor_);
}

void File::fail_to(const char* verb) const { fail("cannot {} {}: {}", verb, name_, std::strerror(errno)); }

void File::append(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = ::write(descriptor_, bytes.data(), bytes.size());
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_to("write");
    bytes = bytes.subspan(done);
  }
}

void File::write_at(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_to("write");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

bool File::read_at(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_to("read");
    if (done == 0) return false;
    bytes = bytes.subspan(done);
    offset += done;
  }
  return true;
}

void File::allocate(std::int64_t bytes) const {
  if (::ftruncate(descriptor_, bytes) != 0) fail_to("write");
  while (bytes > 0 && ::fallocate(descriptor_, 0, 0, bytes) != 0 && errno != EOPNOTSUPP) {
    if (errno != EINTR) fail_to("write");
  }
}

void File::wrote(std::int64_t bytes) {
  unsent_ += bytes;
  if (unsent_ < kWriteBackBytes) return;
  unsent_ = 0;
  // That starts the write-back too, so a huge result uses the same few pages over and over.
  drop_cache();
}

void File::drop_cache() const { ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED); }

File::Lock File::try_lock() const {
  constexpr off_t kPastAnyEnd = off_t{1} << 62;
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kPastAnyEnd, .l_len = 1
  };
  if (::fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return Lock::taken;
  return errno == EAGAIN || errno == EACCES ? Lock::busy : Lock::not_offered;
}

void File::sync() const {
  // EINVAL: this kind of file has nothing to sync.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_to("write");
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void sync_folder(const std::filesystem::path& folder) {
  if (::access(folder.c_str(), R_OK) == 0) File(folder, O_RDONLY | O_DIRECTORY, folder.string()).sync();
}

void require_room(const std::string& path, double bytes, Error::Cause cause, double spare) {
  const auto require = [&](double needed, double room, const char* what) {
    if (needed <= room) return;
    throw Error(
        fmt::format("cannot write {}: it needs {}, but {} is {}", path, show_bytes(needed), what, show_bytes(room)),
        cause);
  };
  std::error_code unknown;
  const std::filesystem::space_info disk =
      std::filesystem::space(folder_of(std::filesystem::weakly_canonical(path, unknown)), unknown);
  if (!unknown && disk.capacity > 0) {
    require(bytes + spare, static_cast<double>(disk.available), "the free space on its disk");
  }
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0) {
    require(bytes, static_cast<double>(limit.rlim_cur), "the limit on a file's size (ulimit -f)");
  }
}

std::uint64_t random_token() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

}  // namespace everypair::detail
