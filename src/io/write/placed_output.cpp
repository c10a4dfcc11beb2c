// The root lays the partial file out, every rank writes into it, and the root renames it.
#include "everypair/io/write/placed_output.hpp"

#include <algorithm>

#include "everypair/files/staged_file.hpp"
#include "everypair/io/write/hdf5_items.hpp"
#include "everypair/io/write/shared_file.hpp"
#include "everypair/io/write/written_ranges.hpp"

namespace everypair::detail {
namespace {

class PlacedOutput final : public Output {
 public:
  PlacedOutput(OutputOptions options, std::unique_ptr<Container> container, Ranks& ranks, Error::Cause no_room)
      : options_(std::move(options)),
        ranks_(ranks),
        no_room_(no_room),
        written_(ranks),
        container_(std::move(container)) {}

  void open(const State& saved) override {
    const State shared = ranks_.from_root([&] {
      hdf5::writing(options_.path, [&] { saved.empty() ? start() : take_up(saved); });
      return State{{"path", Array::text(staged_->path().string())}};
    });
    const std::string path = text(shared, "path");
    file_ = std::make_unique<SharedFile>(path, options_.path, ranks_);
    if (!saved.empty()) {
      file_->file().drop_cache();
      if (!written_.restore(saved, file_->file())) refuse_as(path, "damaged");
      on_root([&] { frame_anew(saved); });
    }
    starts_ = entry(ranks_.from_root([&] { return State{{"starts", starts_}}; }), "starts");
  }

  void write(const Block& block) override {
    container_->write(block, [&](std::size_t range, std::int64_t offset, std::span<const std::byte> bytes) {
      offset += starts_.as<std::int64_t>()[range];
      const auto put = [&] { file_->write_at(offset, bytes); };
      options_.checkpoint.empty() ? put() : written_.add(offset, bytes, put);
    });
  }

  State sync() override {
    file_->sync();
    on_root([&] { sync_folder(folder_of(staged_->path())); });
    State state = written_.save();
    if (!staged_) return state;
    staged_->keep();
    state["partial_file"] = Array::text(staged_->path().filename().string());
    state["ranges"] = ranges_;
    return state;
  }

  void commit(const Provenance& provenance) override {
    // Publishing syncs what the root wrote.
    if (ranks_.size() > 1) file_->sync();
    file_.reset();
    on_root([&] {
      container_->finish(staged_->path(), provenance);
      staged_->publish();
    });
  }

 private:
  void on_root(const std::function<void()>& step) {
    ranks_.agree([&] {
      if (ranks_.is_root()) hdf5::writing(options_.path, step);
    });
  }

  // Returns the ranges of the records in order, then an empty one at the end of the file.
  std::vector<ByteRange> frame(StagedFile& into) {
    std::vector<ByteRange> ranges = container_->frame(into.path(), into.file());
    starts_ = Array(Type::i64, std::ssize(ranges));
    std::ranges::transform(ranges, starts_.as<std::int64_t>().begin(), &ByteRange::offset);
    std::ranges::sort(ranges, {}, &ByteRange::offset);
    auto size = static_cast<std::int64_t>(std::filesystem::file_size(into.path()));
    if (!ranges.empty()) size = std::max(size, ranges.back().offset + ranges.back().bytes);
    ranges.push_back({size, 0});
    std::vector<std::int64_t> numbers;
    for (const ByteRange range : ranges) numbers.insert(numbers.end(), {range.offset, range.bytes});
    ranges_ = Array(std::move(numbers));
    return ranges;
  }

  void start() {
    staged_ = std::make_unique<StagedFile>(options_.path, options_.checkpoint);
    require_room(options_.path, container_->bytes(), no_room_);
    staged_->file().allocate(frame(*staged_).back().offset);
  }

  [[noreturn]] void refuse_as(const std::string& path, const char* how) const {
    refuse("{}, which holds the work of the checkpoint {}, is {}; remove the checkpoint to start again", path,
           options_.checkpoint, how);
  }

  void take_up(const State& saved) {
    staged_ = std::make_unique<StagedFile>(options_.path, options_.checkpoint, text(saved, "partial_file"));
    const auto ranges = entry(saved, "ranges").as<std::int64_t>();
    const auto size = static_cast<std::int64_t>(std::filesystem::file_size(staged_->path()));
    const std::int64_t end = ranges.size() < 2 ? 0 : ranges[ranges.size() - 2];
    if (size < end) refuse_as(staged_->path().string(), "truncated");
  }

  // The last run may have died while it finished the file, so all but the records is written anew.
  void frame_anew(const State& saved) {
    StagedFile fresh(options_.path);
    const std::vector<ByteRange> ranges = frame(fresh);
    const auto of_records = [](const Array& all) {
      return checksum(all.slice(0, std::max<std::int64_t>(all.size(), 2) - 2));
    };
    if (of_records(ranges_) != of_records(entry(saved, "ranges"))) {
      refuse("the checkpoint {} was made with another version of HDF5, which lays {} out differently",
             options_.checkpoint, options_.path);
    }
    std::vector<std::byte> piece;
    std::int64_t at = 0;
    for (const ByteRange range : ranges) {
      for (; at < range.offset; at += std::ssize(piece)) {
        piece.resize(std::min<std::int64_t>(range.offset - at, 1 << 20));
        if (!fresh.file().read_at(at, piece)) fail("{} was cut short while it was written", fresh.path().string());
        staged_->file().write_at(at, piece);
      }
      at = range.offset + range.bytes;
    }
    staged_->file().allocate(at);
  }

  OutputOptions options_;
  Ranks& ranks_;
  Error::Cause no_room_;
  std::unique_ptr<StagedFile> staged_;  // on the root
  Array ranges_;                        // likewise
  Array starts_;                        // of the container's ranges, in its own order
  WrittenRanges written_;
  std::unique_ptr<SharedFile> file_;
  std::unique_ptr<Container> container_;
};

}  // namespace

std::unique_ptr<Output> make_placed_output(const OutputOptions& options, std::unique_ptr<Container> container,
                                           Ranks& ranks, Error::Cause no_room) {
  return std::make_unique<PlacedOutput>(options, std::move(container), ranks, no_room);
}

}  // namespace everypair::detail
