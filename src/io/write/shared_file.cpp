// Cuts each write at the edges of pages, and brings the pieces to the root.
#include "everypair/io/write/shared_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "everypair/core/fail.hpp"

namespace everypair::detail {

SharedFile::SharedFile(const std::string& path, const std::string& name, Ranks& ranks)
    : ranks_(ranks), page_(std::ranges::max(ranks.gather(::sysconf(_SC_PAGESIZE)))) {
  ranks_.agree([&] {
    if (!std::filesystem::exists(path)) {
      refuse("cannot write {}: rank {} does not share its folder with rank 0", name, ranks_.rank());
    }
    file_ = File(path, O_RDWR, name);
  });
}

void SharedFile::write_at(std::int64_t offset, std::span<const std::byte> bytes) {
  if (!ranks_.is_root()) {
    const std::int64_t head = std::min((page_ - offset % page_) % page_, std::ssize(bytes));
    const std::int64_t tail = (std::ssize(bytes) - head) % page_;
    keep_piece(offset, bytes.first(head));
    keep_piece(offset + std::ssize(bytes) - tail, bytes.last(tail));
    offset += head;
    bytes = bytes.subspan(head, bytes.size() - head - tail);
  }
  file_.write_at(offset, bytes);
  file_.wrote(std::ssize(bytes));
}

// Consecutive writes fill the pages between them, so pieces remain only where a rank skipped to another place.
void SharedFile::keep_piece(std::int64_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  std::vector<std::byte> piece;
  if (offset % page_ != 0) {
    if (auto before = pieces_.extract(offset)) piece = std::move(before.mapped());
  }
  piece.insert(piece.end(), bytes.begin(), bytes.end());
  const std::int64_t end = offset + std::ssize(bytes);
  if (std::ssize(piece) == page_) return file_.write_at(end - page_, piece);
  pieces_[end] = std::move(piece);
}

void SharedFile::sync() {
  State message;
  for (const auto& [end, piece] : pieces_) {
    message[std::to_string(end - std::ssize(piece))] =
        Array::borrow(reinterpret_cast<const std::uint8_t*>(piece.data()), std::ssize(piece));
  }
  ranks_.to_root(message, [&](const State& pieces) {
    for (const auto& [offset, piece] : pieces) file_.write_at(std::stoll(offset), piece.bytes());
  });
  pieces_.clear();
  ranks_.agree([&] { file_.sync(); });
  if (ranks_.size() > 1) file_.drop_cache();
}

}  // namespace everypair::detail
