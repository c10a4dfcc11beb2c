// Opens a path, and keeps the first bytes at hand, since a pipe cannot be read twice.
#include "everypair/io/read/byte_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/core/growing_array.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/read/decompress.hpp"
#include "everypair/io/read/input_memory.hpp"

namespace everypair::detail {
namespace {

class InputDescriptor {
 public:
  explicit InputDescriptor(const std::string& path)
      : name_(path == "-" ? "standard input" : path),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) refuse_to_read();
    watch_.emplace(path == "-" ? "/dev/stdin" : path);
  }
  InputDescriptor(const InputDescriptor&) = delete;
  InputDescriptor& operator=(const InputDescriptor&) = delete;
  ~InputDescriptor() { close(descriptor_); }

  const std::string& name() const { return name_; }

  bool is_regular() const {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  }

  std::size_t read(char* to, std::size_t size) const {
    while (true) {
      const ssize_t count = ::read(descriptor_, to, size);
      if (count >= 0) return count;
      if (errno != EINTR) refuse_to_read();
    }
  }

 private:
  [[noreturn]] void refuse_to_read() const { refuse("{}: cannot read it: {}", name_, std::strerror(errno)); }

  std::string name_;
  int descriptor_;
  std::optional<InputWatch> watch_;
};

}  // namespace

ByteStream ByteStream::open(const std::string& path, const Warn& warn) {
  const auto file = std::make_shared<InputDescriptor>(path);
  ByteStream stored(file->name(), [file](char* to, std::size_t size) { return file->read(to, size); });
  const bool is_plain = !is_compressed(stored.head());
  ByteStream stream = is_plain ? std::move(stored) : ByteStream(file->name(), decompress(std::move(stored), warn));
  stream.can_open_again_ = path != "-" && file->is_regular();
  stream.is_plain_file_ = stream.can_open_again_ && is_plain;
  return stream;
}

ByteStream ByteStream::of_bytes(std::string name, const Array& bytes) {
  return {std::move(name), [bytes, done = std::size_t{0}](char* to, std::size_t size) mutable {
            const std::size_t count = bytes.as_text().copy(to, size, done);
            done += count;
            return count;
          }};
}

ByteStream::ByteStream(std::string name, ReadBytes source) : name_(std::move(name)), source_(std::move(source)) {
  std::string head(kHeadBytes, '\0');
  head.resize(read(head.data(), head.size()));
  head_ = std::move(head);
}

std::size_t ByteStream::read(char* to, std::size_t size) {
  std::size_t done = head_.copy(to, size, head_read_);
  head_read_ += done;
  while (done < size && source_) {
    const std::size_t count = source_(to + done, size - done);
    if (count == 0) source_ = nullptr;
    done += count;
  }
  return done;
}

Array ByteStream::read_all() {
  if (is_plain_file_) return map_file(name_);
  GrowingArray bytes(kInputSpillBytes);
  std::vector<char> block(std::size_t{1} << 16);
  while (const std::size_t size = read(block.data(), block.size())) {
    bytes.append(std::as_bytes(std::span(block).first(size)));
  }
  return bytes.finish(Type::u8);
}

std::string_view without_compression_ending(std::string_view path) {
  for (const std::string_view ending : {".gz", ".bz2", ".xz", ".zst"}) {
    if (path.ends_with(ending)) return path.substr(0, path.size() - ending.size());
  }
  return path;
}

}  // namespace everypair::detail
