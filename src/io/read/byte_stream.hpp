// The bytes of a file, a pipe or standard input, gzipped or not.
#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace everypair::detail {

using Warn = std::function<void(const std::string&)>;

class ByteStream {
 public:
  // `-` is standard input.
  explicit ByteStream(const std::string& path);

  // For messages.
  const std::string& name() const { return name_; }

  // Whether the path can be opened again for these same bytes.
  bool is_plain_file() const { return is_plain_file_; }

  // Before the first `read`.
  bool starts_with(std::string_view magic) const { return ahead_.starts_with(magic); }

  // Returns less than `size` only at the end.
  std::size_t read(char* to, std::size_t size);

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  std::string name_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::string ahead_;
  bool is_plain_file_ = false;
};

}  // namespace everypair::detail
