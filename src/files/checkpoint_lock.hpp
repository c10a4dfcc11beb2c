// Keeps a checkpoint to one run at a time.
#pragma once
#include <filesystem>
#include <string>
#include <thread>

#include "everypair/files/file.hpp"

namespace everypair::detail {

// Locks a file among the checkpoint's side files, and removes it at the end.
//
// Some mounts have no locks, and others only locks that one host sees. So the holder also keeps its name in the file.
// A run that finds another's name there and cannot rely on the lock writes its own, and waits to see whether that
// stays.
class CheckpointLock {
 public:
  // Refuses where another run holds it.
  explicit CheckpointLock(const std::string& checkpoint);
  CheckpointLock(const CheckpointLock&) = delete;
  CheckpointLock& operator=(const CheckpointLock&) = delete;
  ~CheckpointLock();

 private:
  struct Name {
    std::uint64_t host = 0;
    std::uint64_t run = 0;
    bool operator==(const Name&) const = default;
  };

  void release();
  Name read_name() const;
  void write_name() const;
  bool name_stays() const;
  void keep_name(const std::stop_token& stop) const;

  std::filesystem::path path_;
  Name name_;
  File file_;
  std::jthread keeper_;
};

}  // namespace everypair::detail
