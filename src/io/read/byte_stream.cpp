// Reads through zlib, which passes on what is not gzipped.
#include "everypair/io/read/byte_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "everypair/core/fail.hpp"

namespace everypair::detail {

void ByteStream::Close::operator()(gzFile_s* file) const { gzclose(file); }

ByteStream::ByteStream(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse("{}: cannot read it: {}", name_, std::strerror(errno));
  struct stat status {};
  const bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  file_.reset(gzdopen(descriptor, "rb"));
  if (!file_) {
    close(descriptor);
    throw std::bad_alloc();
  }
  gzbuffer(file_.get(), 1U << 15);

  std::string start(8, '\0');
  start.resize(read(start.data(), start.size()));
  ahead_ = start;
  is_plain_file_ = is_regular && path != "-" && gzdirect(file_.get()) != 0;
}

std::size_t ByteStream::read(char* to, std::size_t size) {
  const std::size_t early = ahead_.copy(to, size);
  ahead_.erase(0, early);
  const std::size_t late = gzfread(to + early, 1, size - early, file_.get());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) refuse("{}: cannot read it: {}", name_, std::strerror(errno));
  if (error == Z_BUF_ERROR) refuse("{}: the gzip data is cut short", name_);
  if (error != Z_OK) refuse("{}: the gzip data is damaged", name_);
  return early + late;
}

}  // namespace everypair::detail
