// The bytes of a file, a pipe or standard input, compressed or not.
#pragma once
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "everypair/core/array.hpp"

namespace everypair::detail {

using Warn = std::function<void(const std::string&)>;

// Reads up to `size` bytes, and returns how many: none only at the end.
using ReadBytes = std::function<std::size_t(char* to, std::size_t size)>;

// More bytes of an input than this wait in a temporary file.
inline constexpr std::size_t kInputSpillBytes = std::size_t{1} << 26;

class ByteStream {
 public:
  // `-` is standard input. Decompresses what is compressed.
  static ByteStream open(const std::string& path, const Warn& warn);

  static ByteStream of_bytes(std::string name, const Array& bytes);

  ByteStream(std::string name, ReadBytes source);

  ByteStream(ByteStream&&) = default;
  ByteStream& operator=(ByteStream&&) = default;

  // For messages.
  const std::string& name() const { return name_; }

  // Whether the path can be opened again for these same bytes.
  bool is_plain_file() const { return is_plain_file_; }

  // The same, compressed or not.
  bool can_open_again() const { return can_open_again_; }

  // The first bytes, from which a format is told: all, or `kHeadBytes` of them. Reading does not change them.
  static constexpr std::size_t kHeadBytes = std::size_t{1} << 16;
  std::string_view head() const { return head_; }
  bool starts_with(std::string_view magic) const { return head_.starts_with(magic); }

  // Returns less than `size` only at the end.
  std::size_t read(char* to, std::size_t size);

  // All the bytes, in place of any `read`. They are mapped where they are a plain file or many.
  Array read_all();

 private:
  std::string name_;
  ReadBytes source_;  // null after the end
  std::string head_;
  std::size_t head_read_ = 0;
  bool is_plain_file_ = false;
  bool can_open_again_ = false;
};

// `a.fps` for `a.fps.gz`.
std::string_view without_compression_ending(std::string_view path);

}  // namespace everypair::detail
