// Records whose place is not yet known. Each rank appends its own to a file, in segments that carry checksums.
#pragma once
#include <functional>
#include <vector>

#include "everypair/io/write/container.hpp"

namespace everypair::detail {

class Segments final : public Sink {
 public:
  using Take = std::function<void(const Block&)>;

  Segments(OutputOptions options, std::vector<Type> types, Ranks& ranks);
  ~Segments() override;

  void open(const State& saved) override;
  void begin(Tiles batch) override;
  void write(const Block& block) override;
  State sync() override;

  // Collective. Ends the writing, places the segments in the order of their tiles, and returns the number of records.
  std::int64_t settle();

  // Collective, after `settle`. Each rank gets a share of the blocks, with their places.
  void replay(const Take& take);

  // Collective, after `settle`. The root gets every block, in order.
  void replay_on_root(const Take& take);

 private:
  // The records of consecutive tiles. In the file it is a series of pieces: a count, then that many of each field.
  struct Segment {
    std::int64_t tile = 0;
    std::uint64_t file = 0;
    std::int64_t offset = 0;
    std::int64_t records = 0;
    std::uint64_t checksum = 0;
    std::int64_t reader = 0;  // the rank that reads it back
    std::int64_t place = 0;
  };

  static State pack(const std::vector<Segment>& segments);
  static std::vector<Segment> unpack(const State& state);

  std::filesystem::path path_of(std::uint64_t file) const;
  void create_file();
  void remove_unlisted_files() const;
  void collect();
  void deal();
  void read(const Segment& segment, const Take& take) const;

  OutputOptions options_;
  std::vector<Type> types_;
  Ranks& ranks_;
  std::int64_t piece_records_;

  std::uint64_t token_ = random_token();
  File file_;
  std::int64_t file_bytes_ = 0;
  bool synced_ = false;
  Tiles run_{0, -1};  // the consecutive batches that this rank is in

  std::vector<Segment> fresh_;    // this rank's, that the root has not heard of
  std::vector<Segment> listed_;   // on the root: all the others
  std::vector<Segment> to_read_;  // this rank's share
};

// Keeps the blocks in segments, and at the end moves them into the container that `make` gives for their number.
std::unique_ptr<Output> make_segmented_output(const OutputOptions& options, std::vector<Type> types,
                                              ContainerMaker make, Ranks& ranks);

}  // namespace everypair::detail
