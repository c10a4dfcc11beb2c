// Checks that files are all the parts of one job, and joins their records.
#include "everypair/io/part_set.hpp"

#include <algorithm>

#include "everypair/io/write/container.hpp"
#include "everypair/io/write/part_file.hpp"
#include "everypair/io/write/square.hpp"
#include "everypair/io/write/state_file.hpp"

namespace everypair::detail {
namespace {

// What all parts of a job share.
struct PartKinship {
  JobRecord job;
  std::int64_t count;
  std::uint64_t recipe;
  std::uint64_t stream;
  std::uint64_t presentation;

  explicit PartKinship(const State& part)
      : job(restore_job(unnest(part, "job"))),
        count(scalar<std::int64_t>(part, "count")),
        recipe(checksum(unnest(part, "recipe"))),
        stream(checksum(unnest(part, "stream"))),
        presentation(checksum(unnest(part, "presentation"))) {}

  std::optional<std::string> difference_from(const PartKinship& other) const {
    if (auto difference = job_difference(job, other.job)) return difference;
    if (count != other.count) return fmt::format("it is one of {} parts, not of {}", count, other.count);
    if (recipe != other.recipe || stream != other.stream) return "its result has another shape";
    if (presentation != other.presentation) return "it differs in its labels, --indices or --total";
    return std::nullopt;
  }
};

// Parts that do not record their tiles were all cut alike.
bool meet(const std::optional<Tiles>& before, const std::optional<Tiles>& after) {
  return before && after ? before->end == after->first : !before && !after;
}

// Such as "1, 4-7".
std::string index_list(const TileSet& indices) {
  std::string list;
  for (const Tiles run : indices.runs()) {
    list += fmt::format("{}{}", list.empty() ? "" : ", ", run.first);
    if (run.count() > 1) list += fmt::format("{}{}", run.count() == 2 ? ", " : "-", run.end - 1);
  }
  return list;
}

}  // namespace

PartSet::PartSet(const std::vector<std::string>& paths) {
  std::optional<PartKinship> kinship;
  std::map<std::int64_t, Member> found;
  TileSet indices;
  for (const std::string& path : paths) {
    const State part = read_state_file(path, "part");
    if (!kinship) {
      kinship.emplace(part);
      job_ = kinship->job;
      recipe_ = unnest(part, "recipe");
      presentation_ = Presentation::restore(unnest(part, "presentation"));
      if (part.contains("records")) stream_ = Shape::restore(unnest(part, "stream"));
    }
    PartKinship own(part);
    if (is_earlier_revision(own.job.build, job_.build) || is_earlier_revision(job_.build, own.job.build)) {
      mixes_revisions_ = true;
      own.job.build = job_.build;
    }
    if (const auto difference = own.difference_from(*kinship)) {
      refuse("the part {} belongs to another job than {}: {}", path, paths.front(), *difference);
    }
    const auto index = scalar<std::int64_t>(part, "index");
    const auto [member, is_new] = found.emplace(index, Member{.path = path});
    if (!is_new) refuse("part {} of {} is repeated: {} and {}", index, kinship->count, member->second.path, path);
    indices.add({index, index + 1});
    if (part.contains("tiles")) {
      const auto bounds = entry(part, "tiles", 2).as<const std::int64_t>();
      member->second.tiles = Tiles{bounds[0], bounds[1]};
    }
    if (stream_) member->second.records = check_part_records(path, part);
    if (part.contains("max_pairs")) {
      max_pairs_ = std::max(max_pairs_.value_or(0), scalar<std::int64_t>(part, "max_pairs"));
    }
  }
  if (!kinship) refuse("there are no parts to merge");
  if (const TileSet missing = indices.missing_from({0, kinship->count}); !missing.empty()) {
    const bool one = std::ssize(found) + 1 == kinship->count;
    refuse("{} {} of {} {} missing", one ? "part" : "parts", index_list(missing), kinship->count, one ? "is" : "are");
  }
  std::int64_t records = 0;
  for (auto& [index, member] : found) {
    if (!members_.empty() && !meet(members_.back().tiles, member.tiles)) {
      refuse("the parts {} and {} are of versions that share out the work differently; make all parts with one",
             members_.back().path, member.path);
    }
    member.first = std::exchange(records, records + member.records);
    members_.push_back(member);
  }
  if (!stream_) return;
  if (stream_->records != Shape::kUnknown && stream_->records != records) {
    refuse("the parts hold {} records, but their job has {}", records, stream_->records);
  }
  stream_->records = records;
}

void PartSet::for_each_fold(const std::function<void(const State&)>& take) const {
  for (const Member& member : members_) {
    const State fold = unnest(read_state_file(member.path, "part"), "fold");
    try {
      take(fold);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", member.path, error.what()), error.cause());
    }
  }
}

void PartSet::write_stream(const std::string& path, const Provenance& provenance) const {
  if (!stream_) throw std::logic_error("the job does not stream");
  const OutputFormat format = output_format(path);
  const bool squares = stream_->layout == Layout::condensed && is_text(format);
  Ranks alone;
  const auto output = make_output({.path = path}, squares ? square_shape(*stream_) : *stream_, presentation_, alone);
  output->open({});
  if (squares) {
    copy_as_square(*stream_, *output);
  } else {
    copy_records(*stream_, *output);
  }
  output->commit(provenance);
}

void PartSet::copy_records(const Shape& shape, Sink& sink) const {
  for (const Member& member : members_) {
    reading_saved(member.path, "part", [&] {
      read_part_records(hdf5::open_file(member.path), field_types(shape), member.records, [&](const Block& block) {
        sink.write({.first = member.first + block.first, .columns = block.columns});
      });
    });
  }
}

void PartSet::copy_as_square(const Shape& condensed, Sink& sink) const {
  const Member* current = nullptr;
  hdf5::Handle dataset;
  const auto read = [&](std::int64_t first, const Array& into) {
    for (std::int64_t done = 0; done < into.size();) {
      const Member& member = *std::ranges::partition_point(
          members_, [&](const Member& one) { return one.first + one.records <= first + done; });
      const std::int64_t start = first + done - member.first;
      const std::int64_t count = std::min(into.size() - done, member.records - start);
      reading_saved(member.path, "part", [&] {
        // One file is open at a time, for there may be more parts than a process can have files.
        if (std::exchange(current, &member) != &member) {
          dataset = hdf5::Handle(H5Dopen2(hdf5::open_file(member.path), part_dataset(0).c_str(), H5P_DEFAULT));
        }
        hdf5::read_elements(dataset, start, into.slice(done, count));
      });
      done += count;
    }
  };
  write_square(condensed, presentation_.diagonal, read, sink);
}

}  // namespace everypair::detail
