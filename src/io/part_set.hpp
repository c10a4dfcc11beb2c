// The parts of one job, read back for `merge`.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "everypair/io/progress_files.hpp"

namespace everypair::detail {

// On one rank. Holds one part's fold, or a few megabytes of records, at a time.
class PartSet {
 public:
  // Checks every file, and refuses by name those that are missing, repeated, damaged or foreign.
  explicit PartSet(const std::vector<std::string>& paths);

  const JobRecord& job() const { return job_; }
  const State& recipe() const { return recipe_; }
  bool streams() const { return stream_.has_value(); }
  const Shape& stream_shape() const { return stream_.value(); }
  std::int64_t records() const { return stream_ ? stream_->records : 0; }

  // Whether versions with different arithmetic made them, on one kind of processor.
  bool mixes_revisions() const { return mixes_revisions_; }

  // The highest that any part was given, so that one part may be run again with a higher limit.
  std::optional<std::int64_t> max_pairs() const { return max_pairs_; }

  Presentation& presentation() { return presentation_; }

  void for_each_fold(const std::function<void(const State&)>& take) const;

  // For a job that streams: writes what the whole run would have.
  void write_stream(const std::string& path, const Provenance& provenance) const;

 private:
  struct Member {
    std::string path;
    std::optional<Tiles> tiles;
    std::int64_t first = 0;  // the place of its first record
    std::int64_t records = 0;
  };

  void copy_records(const Shape& shape, Sink& sink) const;
  void copy_as_square(const Shape& condensed, Sink& sink) const;

  JobRecord job_;
  bool mixes_revisions_ = false;
  State recipe_;
  Presentation presentation_;
  std::optional<Shape> stream_;
  std::optional<std::int64_t> max_pairs_;
  std::vector<Member> members_;  // by index
};

}  // namespace everypair::detail
