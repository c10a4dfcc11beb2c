// An open file whose calls are checked, and room on its disk.
#pragma once
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "everypair/core/error.hpp"

namespace everypair::detail {

class File {
 public:
  File() = default;

  // `flags` are those of open(2). Messages call the file `name`, which for a partial file is the one the user gave.
  File(const std::filesystem::path& path, int flags, std::string name);
  static File standard_output();

  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  void append(std::span<const std::byte> bytes) const;
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) const;

  // False where the file ends first.
  [[nodiscard]] bool read_at(std::int64_t offset, std::span<std::byte> bytes) const;

  // Sets the size and takes the blocks, so that no later write can find the disk full.
  void allocate(std::int64_t bytes) const;

  // Counts bytes written by any means. Every few megabytes it sets the disk going, so that `sync` has little left.
  void wrote(std::int64_t bytes);
  void sync() const;

  // Forgets the cached pages that are on the disk, so that the next read shows what other hosts wrote.
  void drop_cache() const;

  // The lock lasts as long as this object or its process. It covers one byte that no file reaches, since on NFS, Lustre
  // and SMB a lock on the content would get in the way of other descriptors, this process's own too.
  enum class Lock : std::uint8_t { taken, busy, not_offered };
  Lock try_lock() const;

 private:
  [[noreturn]] void fail_to(const char* verb) const;

  int descriptor_ = -1;
  std::int64_t unsent_ = 0;
  std::string name_;
};

std::filesystem::path folder_of(const std::filesystem::path& path);

// Makes the folder's names survive a crash.
void sync_folder(const std::filesystem::path& folder);

// Throws where `path`'s disk, or the limit on a file's size, leaves no room for `bytes`, beside `spare` bytes of
// temporary files.
void require_room(const std::string& path, double bytes, Error::Cause cause, double spare = 0);

// For names that no other run will choose.
std::uint64_t random_token();

}  // namespace everypair::detail
