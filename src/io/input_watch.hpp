// Notices an input that is truncated or rewritten while it is in use.
#pragma once
#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "everypair/core/array.hpp"

namespace everypair::detail {

// Watches a file for as long as its content is read. One that is renamed, or replaced by a rename, has not changed.
// All watches of a process are made and ended on one thread.
class InputWatch {
 public:
  explicit InputWatch(std::string path);
  InputWatch(const InputWatch&) = delete;
  InputWatch& operator=(const InputWatch&) = delete;
  ~InputWatch();

  // Where the file is mapped. A page that it has lost then reads as zeros and fails the next check, in place of SIGBUS.
  void guard(std::span<const std::byte> mapping);

  // Whether the array lies in such a mapping.
  static bool is_mapped(const Array& array);

  // Throws Error where any file changed while it was watched, so call it before anything is made of what was read.
  static void check_all();

  // Whether any input was no regular file. Its end then says nothing of whether its writer finished.
  static bool has_read_a_pipe();

 private:
  struct Stamp {
    std::uint64_t size = 0;
    std::int64_t seconds = 0;
    std::uint32_t nanoseconds = 0;
    bool operator==(const Stamp&) const = default;
  };

  Stamp stamp() const;
  bool has_changed() const;
  static InputWatch* guard_of(const void* address);
  static bool replace_with_zeros(const void* address);

  std::string path_;
  int descriptor_;
  Stamp first_;
  std::span<const std::byte> mapping_;
  std::atomic<bool> lost_a_page_ = false;
};

}  // namespace everypair::detail
