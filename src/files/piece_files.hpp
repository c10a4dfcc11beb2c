// The rows of a checkpoint that ranks save for themselves. Each save makes a new file a rank in the side folder, and
// the checkpoint lists their pieces: three integers each, for the first row, the file and the offset.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "everypair/core/state.hpp"
#include "everypair/files/file.hpp"

namespace everypair::detail {

class PieceWriter {
 public:
  explicit PieceWriter(std::string checkpoint) : checkpoint_(std::move(checkpoint)) {}

  void add(std::int64_t first_row, const State& state);

  // Makes the pieces survive a crash, and returns their list.
  Array finish();

 private:
  std::string checkpoint_;
  std::uint64_t token_ = random_token();
  File file_;
  std::int64_t bytes_ = 0;
  std::vector<std::int64_t> list_;
};

// Passes on the listed pieces whose first row is wanted. Refuses one that is missing or damaged.
void read_pieces(const std::string& checkpoint, const Array& list, const std::function<bool(std::int64_t)>& is_wanted,
                 const std::function<void(const State&)>& take);

// Of earlier saves, and of those that were cut short.
void remove_unlisted_pieces(const std::string& checkpoint, const Array& list);

}  // namespace everypair::detail
