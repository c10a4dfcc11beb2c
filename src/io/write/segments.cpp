// Segment files, and their list, which only the root holds whole.
#include "everypair/io/write/segments.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <set>

#include "everypair/core/fail.hpp"
#include "everypair/files/staged_file.hpp"
#include "everypair/io/write/placed_output.hpp"

namespace everypair::detail {
namespace {

// Part of the checkpoint's format: no piece is longer.
constexpr std::size_t kSegmentPieceBytes = 4 << 20;

class SegmentedOutput final : public Output {
 public:
  SegmentedOutput(const OutputOptions& options, std::vector<Type> types, ContainerMaker make, Ranks& ranks)
      : path_(options.path), make_(std::move(make)), ranks_(ranks), segments_(options, std::move(types), ranks) {}

  void open(const State& saved) override { segments_.open(saved); }
  void begin(Tiles batch) override { segments_.begin(batch); }
  void write(const Block& block) override { segments_.write(block); }
  State sync() override { return segments_.sync(); }

  void commit(const Provenance& provenance) override {
    const auto placed = make_placed_output({.path = path_}, make_(segments_.settle()), ranks_, Error::Cause::failure);
    placed->open({});
    segments_.replay([&](const Block& block) { placed->write(block); });
    placed->commit(provenance);
  }

 private:
  std::string path_;
  ContainerMaker make_;
  Ranks& ranks_;
  Segments segments_;
};

}  // namespace

Segments::Segments(OutputOptions options, std::vector<Type> types, Ranks& ranks)
    : options_(std::move(options)), types_(std::move(types)), ranks_(ranks) {
  std::size_t record_bytes = 0;
  for (const Type type : types_) record_bytes += size_of(type);
  piece_records_ = static_cast<std::int64_t>(kSegmentPieceBytes / std::clamp<std::size_t>(record_bytes, 1, 1 << 20));
}

Segments::~Segments() {
  if (options_.checkpoint.empty() || synced_) return;
  ::unlink(path_of(token_).c_str());
  ::rmdir(side_folder(options_.checkpoint).c_str());
}

State Segments::pack(const std::vector<Segment>& segments) {
  Array numbers(Type::i64, std::ssize(segments) * static_cast<std::int64_t>(sizeof(Segment) / 8));
  std::ranges::copy(std::as_bytes(std::span(segments)), numbers.bytes().begin());
  return {{"segments", numbers}};
}

std::vector<Segments::Segment> Segments::unpack(const State& state) {
  const std::span<std::byte> bytes = entry(state, "segments").bytes();
  std::vector<Segment> segments(bytes.size() / sizeof(Segment));
  std::copy_n(bytes.begin(), segments.size() * sizeof(Segment), std::as_writable_bytes(std::span(segments)).begin());
  return segments;
}

std::filesystem::path Segments::path_of(std::uint64_t file) const {
  const std::string name = fmt::format("{:016x}{}", file, kSegmentEnding);
  if (!options_.checkpoint.empty()) return side_folder(options_.checkpoint) / name;
  return options_.path.empty() ? std::filesystem::temp_directory_path() / name : partial_path(options_.path, file);
}

void Segments::open(const State& saved) {
  if (options_.checkpoint.empty()) return;
  ranks_.agree([&] {
    if (!ranks_.is_root()) return;
    if (!saved.empty()) listed_ = unpack(saved);
    for (std::size_t k = 0; k < listed_.size(); ++k) listed_[k].reader = static_cast<std::int64_t>(k % ranks_.size());
  });
  // Damage is better found before more work is done.
  deal();
  replay([](const Block&) {});
  ranks_.agree([&] {
    if (!ranks_.is_root()) return;
    make_side_folder(options_.checkpoint);
    remove_unlisted_files();
  });
}

void Segments::remove_unlisted_files() const {
  std::set<std::uint64_t> tokens;
  for (const Segment& segment : listed_) tokens.insert(segment.file);
  std::set<std::filesystem::path> needed;
  for (const std::uint64_t token : tokens) needed.insert(path_of(token));
  for (const auto& entry : std::filesystem::directory_iterator(side_folder(options_.checkpoint))) {
    if (entry.path().extension() == kSegmentEnding && !needed.contains(entry.path())) ::unlink(entry.path().c_str());
  }
}

void Segments::create_file() {
  const std::filesystem::path path = path_of(token_);
  const bool beside_output = options_.checkpoint.empty() && !options_.path.empty();
  // The root has made the folder, but an NFS client may remember it as missing until it tries for itself.
  if (!options_.checkpoint.empty()) make_side_folder(options_.checkpoint);
  file_ = File(path, O_RDWR | O_CREAT | O_EXCL, beside_output ? options_.path : path.string());
  // Only this rank will read it. What a kill just before this leaves goes as an abandoned partial file.
  if (options_.checkpoint.empty()) ::unlink(path.c_str());
}

void Segments::begin(Tiles batch) { run_ = {batch.first == run_.end ? run_.first : batch.first, batch.end}; }

void Segments::write(const Block& block) {
  for_each_piece(block, piece_records_, [&](const Block& piece) {
    if (!file_.is_open()) create_file();
    if (fresh_.empty() || fresh_.back().tile != run_.first) {
      fresh_.push_back({.tile = run_.first, .file = token_, .offset = file_bytes_, .reader = ranks_.rank()});
    }
    Segment& segment = fresh_.back();
    const auto append = [&](std::span<const std::byte> bytes) {
      file_.append(bytes);
      file_bytes_ += std::ssize(bytes);
      segment.checksum = checksum(bytes, segment.checksum);
      if (!options_.checkpoint.empty()) file_.wrote(std::ssize(bytes));
    };
    append(Array::scalar(piece.count()).bytes());
    for (const Array& column : piece.columns) append(column.bytes());
    segment.records += piece.count();
  });
}

void Segments::read(const Segment& segment, const Take& take) const {
  const auto damaged = [&](const char* how) {
    if (options_.checkpoint.empty()) fail("the temporary file {} is {}", path_of(segment.file).string(), how);
    refuse("{}, which holds work of the checkpoint {}, is {}; remove the checkpoint to start again",
           path_of(segment.file).string(), options_.checkpoint, how);
  };
  File earlier;
  if (segment.file != token_) {
    const std::filesystem::path path = path_of(segment.file);
    if (!std::filesystem::exists(path)) damaged("missing");
    earlier = File(path, O_RDONLY, path.string());
  }
  std::int64_t offset = segment.offset;
  std::uint64_t sum = 0;
  const auto next = [&](const Array& array) {
    if (!(earlier.is_open() ? earlier : file_).read_at(offset, array.bytes())) damaged("truncated");
    offset += std::ssize(array.bytes());
    sum = checksum(array.bytes(), sum);
    return array;
  };
  std::vector<Array> buffers;
  buffers.reserve(types_.size());
  for (const Type type : types_) buffers.emplace_back(type, std::min(piece_records_, segment.records));
  for (std::int64_t done = 0; done < segment.records;) {
    const std::int64_t count = next(Array(Type::i64, 1)).as<std::int64_t>()[0];
    if (count <= 0 || count > std::min(piece_records_, segment.records - done)) damaged("damaged");
    Block block{.first = segment.place + done};
    for (const Array& buffer : buffers) block.columns.push_back(next(buffer.slice(0, count)));
    take(block);
    done += count;
  }
  if (sum != segment.checksum) damaged("damaged");
}

void Segments::collect() {
  ranks_.to_root(pack(fresh_), [&](const State& message) {
    const std::vector<Segment> more = unpack(message);
    listed_.insert(listed_.end(), more.begin(), more.end());
  });
  fresh_.clear();
  run_.end = -1;
}

void Segments::deal() {
  if (!ranks_.is_root()) {
    to_read_ = unpack(ranks_.receive(0));
    return;
  }
  std::vector<std::vector<Segment>> shares(ranks_.size());
  for (const Segment& segment : listed_) shares[segment.reader].push_back(segment);
  for (int rank = 1; rank < ranks_.size(); ++rank) ranks_.send(pack(shares[rank]), rank);
  to_read_ = std::move(shares.front());
}

State Segments::sync() {
  ranks_.agree([&] {
    if (file_.is_open()) file_.sync();
    if (ranks_.is_root()) sync_folder(side_folder(options_.checkpoint));
  });
  synced_ = true;
  collect();
  return pack(listed_);
}

std::int64_t Segments::settle() {
  collect();
  std::sort(listed_.begin(), listed_.end(), [](const Segment& a, const Segment& b) { return a.tile < b.tile; });
  std::int64_t records = 0;
  for (Segment& segment : listed_) segment.place = std::exchange(records, records + segment.records);
  deal();
  return ranks_.gather(records).front();
}

void Segments::replay(const Take& take) {
  ranks_.agree([&] {
    for (const Segment& segment : to_read_) read(segment, take);
  });
}

void Segments::replay_on_root(const Take& take) {
  // After an error the messages must still match up, so it waits until the end. An empty one ends a segment.
  std::exception_ptr problem;
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      if (!problem) step();
    } catch (...) {
      problem = std::current_exception();
    }
  };
  const auto send = [&](const Block& block) {
    State message;
    for (const Array& column : block.columns) message[std::to_string(message.size())] = column;
    ranks_.send(message, 0);
  };
  for (const Segment& segment : ranks_.is_root() ? listed_ : to_read_) {
    if (!ranks_.is_root()) {
      attempt([&] { read(segment, send); });
      send({});
    } else if (segment.reader == 0) {
      attempt([&] { read(segment, take); });
    } else {
      Block block{.first = segment.place};
      for (State message; !(message = ranks_.receive(static_cast<int>(segment.reader))).empty();) {
        block = {.first = block.first + block.count()};
        for (std::size_t k = 0; k < message.size(); ++k) block.columns.push_back(message[std::to_string(k)]);
        attempt([&] { take(block); });
      }
    }
  }
  ranks_.agree([&] {
    if (problem) std::rethrow_exception(problem);
  });
}

std::unique_ptr<Output> make_segmented_output(const OutputOptions& options, std::vector<Type> types,
                                              ContainerMaker make, Ranks& ranks) {
  return std::make_unique<SegmentedOutput>(options, std::move(types), std::move(make), ranks);
}

}  // namespace everypair::detail
