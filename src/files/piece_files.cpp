// A file of pieces is one State after another.
#include "everypair/files/piece_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "everypair/core/fail.hpp"
#include "everypair/files/plain_state.hpp"
#include "everypair/files/staged_file.hpp"

namespace everypair::detail {
namespace {

std::filesystem::path piece_file(const std::string& checkpoint, std::uint64_t token) {
  return side_folder(checkpoint) / fmt::format("{:016x}{}", token, kPiecesEnding);
}

}  // namespace

void PieceWriter::add(std::int64_t first_row, const State& state) {
  if (!file_.is_open()) {
    make_side_folder(checkpoint_);
    const std::filesystem::path path = piece_file(checkpoint_, token_);
    file_ = File(path, O_WRONLY | O_CREAT | O_EXCL, path.string());
  }
  const std::int64_t offset = bytes_;
  bytes_ = write_state_at(file_, offset, state);
  file_.wrote(bytes_ - offset);
  list_.insert(list_.end(), {first_row, static_cast<std::int64_t>(token_), offset});
}

Array PieceWriter::finish() {
  if (file_.is_open()) {
    file_.sync();
    sync_folder(side_folder(checkpoint_));
  }
  return Array(std::move(list_));
}

void read_pieces(const std::string& checkpoint, const Array& list, const std::function<bool(std::int64_t)>& is_wanted,
                 const std::function<void(const State&)>& take) {
  for (auto rest = list.as<const std::int64_t>(); rest.size() >= 3; rest = rest.subspan(3)) {
    if (!is_wanted(rest[0])) continue;
    const std::filesystem::path path = piece_file(checkpoint, rest[1]);
    const auto refuse_as = [&](const char* how) {
      refuse("{}, which holds work of the checkpoint {}, is {}; remove the checkpoint to start again", path.string(),
             checkpoint, how);
    };
    if (!std::filesystem::exists(path)) refuse_as("missing");
    const std::optional<State> state = read_state_at(File(path, O_RDONLY, path.string()), rest[2],
                                                     static_cast<std::int64_t>(std::filesystem::file_size(path)));
    if (!state) return refuse_as("damaged or truncated");
    take(*state);
  }
}

void remove_unlisted_pieces(const std::string& checkpoint, const Array& list) {
  std::set<std::filesystem::path> needed;
  for (auto rest = list.as<const std::int64_t>(); rest.size() >= 3; rest = rest.subspan(3)) {
    needed.insert(piece_file(checkpoint, rest[1]));
  }
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(side_folder(checkpoint), absent)) {
    if (entry.path().extension() == kPiecesEnding && !needed.contains(entry.path())) ::unlink(entry.path().c_str());
  }
}

}  // namespace everypair::detail
