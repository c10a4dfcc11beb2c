// Writes parts: the fold of a share of the tiles, with any records that they gave and all that `merge` needs.
#include "everypair/io/write/part_file.hpp"

#include <algorithm>

#include "everypair/io/write/hdf5_writer.hpp"
#include "everypair/io/write/segments.hpp"
#include "everypair/io/write/state_file.hpp"

namespace everypair::detail {
namespace {

// Part of the format, since the checksum goes piece by piece.
constexpr std::int64_t kPartPieceValues = 1 << 20;

State part_state(const Part& part, const State& fold) {
  State state{{"index", Array::scalar(part.index)}, {"count", Array::scalar(part.count)}};
  state["tiles"] = Array(std::vector{part.tiles.first, part.tiles.end});
  nest(state, "job", save_job(part.job));
  nest(state, "recipe", part.recipe);
  nest(state, "presentation", part.presentation->save());
  if (part.stream) nest(state, "stream", part.stream->save());
  if (part.max_pairs) state["max_pairs"] = Array::scalar(*part.max_pairs);
  nest(state, "fold", fold);
  return state;
}

std::vector<Hdf5Container::Dataset> part_datasets(const std::vector<Type>& types) {
  std::vector<Hdf5Container::Dataset> datasets;
  datasets.reserve(types.size());
  for (const Type type : types) datasets.push_back({part_dataset(datasets.size()), type});
  return datasets;
}

std::uint64_t checksum_part_records(hid_t file, const std::vector<Type>& types, std::int64_t records) {
  std::uint64_t sum = 0;
  read_part_records(file, types, records, [&](const Block& block) {
    for (const Array& column : block.columns) sum = checksum(column.bytes(), sum);
  });
  return sum;
}

class PartContainer final : public Hdf5Container {
 public:
  PartContainer(const std::vector<Type>& types, std::int64_t records, State state)
      : Hdf5Container(part_datasets(types), {records}), types_(types), records_(records), state_(std::move(state)) {}

 private:
  double other_bytes() const override { return state_bytes(state_); }

  void add_at_end(hid_t file) const override {
    State state = state_;
    state["records"] = Array::scalar(records_);
    state["records_checksum"] = Array::scalar(checksum_part_records(file, types_, records_));
    add_state(file, "part", state);
  }

  std::vector<Type> types_;
  std::int64_t records_;
  State state_;
};

class StreamedPart final : public PartOutput {
 public:
  StreamedPart(const OutputOptions& options, const Part& part, const Shape& shape, Ranks& ranks)
      : options_(options), part_(part), shape_(shape), types_(field_types(shape)), ranks_(ranks) {
    const auto make = [this](std::int64_t records) { return std::make_unique<PartContainer>(types_, records, state_); };
    output_ = make_segmented_output(options, types_, make, ranks);
  }

  void open(const State& saved) override {
    ranks_.agree([&] {
      if (!ranks_.is_root() || !saved.empty()) return;
      double share = 0;
      for (const Type type : types_) share += static_cast<double>(size_of(type));
      share *= static_cast<double>(shape_.records) / static_cast<double>(part_.count);
      require_room(options_.path, share, Error::Cause::bad_input, options_.checkpoint.empty() ? share : 0);
    });
    output_->open(saved);
  }

  void begin(Tiles batch) override { output_->begin(batch); }
  void write(const Block& block) override { output_->write(block); }
  State sync() override { return output_->sync(); }

  void commit(const State& fold, const Provenance& provenance) override {
    if (ranks_.is_root()) state_ = part_state(part_, fold);
    output_->commit(provenance);
  }

 private:
  OutputOptions options_;
  Part part_;
  Shape shape_;
  std::vector<Type> types_;
  Ranks& ranks_;
  State state_;
  std::unique_ptr<Output> output_;
};

}  // namespace

std::string part_dataset(std::size_t field) { return fmt::format("field_{}", field); }

void read_part_records(hid_t file, const std::vector<Type>& types, std::int64_t records,
                       const std::function<void(const Block&)>& take) {
  const std::int64_t piece = kPartPieceValues / std::clamp<std::int64_t>(std::ssize(types), 1, kPartPieceValues);
  std::vector<hdf5::Handle> datasets;
  std::vector<Array> buffers;
  for (const Type type : types) {
    datasets.emplace_back(H5Dopen2(file, part_dataset(datasets.size()).c_str(), H5P_DEFAULT));
    if (hdf5::extents(datasets.back()) != std::vector{records}) throw hdf5::Failure("its records have another number");
    buffers.emplace_back(type, std::min(piece, records));
  }
  for (std::int64_t first = 0; first < records; first += piece) {
    Block block{.first = first};
    for (std::size_t k = 0; k < types.size(); ++k) {
      block.columns.push_back(buffers[k].slice(0, std::min(piece, records - first)));
      hdf5::read_elements(datasets[k], first, block.columns.back());
    }
    take(block);
  }
}

std::int64_t check_part_records(const std::string& path, const State& state) {
  const auto records = scalar<std::int64_t>(state, "records");
  const std::vector<Type> types = field_types(Shape::restore(unnest(state, "stream")));
  reading_saved(path, "part", [&] {
    if (checksum_part_records(hdf5::open_file(path), types, records) !=
        scalar<std::uint64_t>(state, "records_checksum")) {
      throw hdf5::Failure("the checksum of its records does not match");
    }
  });
  return records;
}

void write_part(const std::string& path, const Part& part, const State& fold, const Provenance& provenance) {
  write_state_file(path, "part", part_state(part, fold), provenance);
}

std::unique_ptr<PartOutput> make_part_output(const OutputOptions& options, const Part& part, Ranks& ranks) {
  if (!part.stream) throw std::logic_error("the job does not stream");
  return std::make_unique<StreamedPart>(options, part, *part.stream, ranks);
}

}  // namespace everypair::detail
