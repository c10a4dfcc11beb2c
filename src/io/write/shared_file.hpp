// A file that several ranks write at once, perhaps from different hosts.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "everypair/core/ranks.hpp"
#include "everypair/files/file.hpp"

namespace everypair::detail {

// An NFS client that changes part of a page may write all of it back, over another host's bytes. So each page has one
// writer: a rank writes the pages that it fills, and leaves its pieces of other pages to the root. That needs no locks.
class SharedFile {
 public:
  // Collective. The file exists and has its full size. Messages call it `name`.
  SharedFile(const std::string& path, const std::string& name, Ranks& ranks);

  const File& file() const { return file_; }

  // No two ranks write the same byte.
  void write_at(std::int64_t offset, std::span<const std::byte> bytes);

  // Collective. Puts all that was written on the disk, where every rank then reads it.
  void sync();

 private:
  void keep_piece(std::int64_t offset, std::span<const std::byte> bytes);

  Ranks& ranks_;
  std::int64_t page_;  // the largest on any host
  File file_;
  std::map<std::int64_t, std::vector<std::byte>> pieces_;  // by the offset of their end
};

}  // namespace everypair::detail
