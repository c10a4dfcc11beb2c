// Checksums of what the ranks wrote into a partial file, so that a run that resumes can tell whether it is still there.
#pragma once
#include <vector>

#include "everypair/core/ranks.hpp"
#include "everypair/files/file.hpp"

namespace everypair::detail {

class WrittenRanges {
 public:
  explicit WrittenRanges(Ranks& ranks) : ranks_(ranks) {}

  // Calls `put`, which writes the bytes.
  void add(std::int64_t offset, std::span<const std::byte> bytes, const std::function<void()>& put);

  // Collective. On the root, returns all that any rank or earlier run has added.
  State save();

  // Collective. Takes over what `save` gave, and says whether the file agrees with it.
  bool restore(const State& saved, const File& file);

 private:
  Ranks& ranks_;
  std::vector<std::uint64_t> numbers_;  // offset, size and checksum of each range; the root's alone outlast `save`
};

}  // namespace everypair::detail
