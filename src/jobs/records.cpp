// Ranks exchange their blocks through the host, since MPI need not know the device's memory.
#include "everypair/jobs/records.hpp"

#include <fmt/format.h>

namespace everypair::detail {
namespace {

// Collective. Calls `take` with each other rank's arrays, on the host.
void exchange(const Context& context, const State& own, const std::function<void(const State&)>& take) {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  for (int rank = 0; rank < ranks->size() && ranks->size() > 1; ++rank) {
    State theirs;
    ranks->agree([&] {
      if (rank != ranks->rank()) return;
      for (const auto& [name, array] : own) theirs[name] = device_of(context).download(array);
    });
    ranks->broadcast(theirs, rank);
    ranks->agree([&] {
      if (rank != ranks->rank()) take(theirs);
    });
  }
}

// Keeps copies of a stream's blocks, under names that sort as the result does.
struct BlockKeeper final : Sink {
  explicit BlockKeeper(Device device) : device(std::move(device)) {}

  void begin(Tiles batch) override { tile = batch.first; }

  void write(const Block& block) override {
    for (const Array& column : block.columns) {
      const Array copy = device.allocate("block", column.type(), column.size());
      device.copy(copy, column);
      arrays[fmt::format("{:020}_{:020}", tile, arrays.size())] = copy;
    }
  }

  Device device;
  std::int64_t tile = 0;
  State arrays;
};

// Puts each block in its place, and lists those places by their first record.
struct BlockPlacer final : Sink {
  BlockPlacer(Device device, Array column) : device(std::move(device)), column(std::move(column)) {}

  void write(const Block& block) override {
    if (block.count() == 0) return;
    const Array& place = filled[std::to_string(block.first)] = column.slice(block.first, block.count());
    device.copy(place, block.columns.front());
  }

  Device device;
  Array column;
  State filled;
};

}  // namespace

Records::Records(const Context& context, Job& job) : device_(device_of(context)) {
  if (job.stream() == nullptr) {
    complete(context, job);
    runs_.push_back(job.fold().result().columns);
    return;
  }
  BlockKeeper keeper(device_);
  complete(context, job, &keeper);
  State all = keeper.arrays;
  exchange(context, keeper.arrays, [&](const State& theirs) { all.insert(theirs.begin(), theirs.end()); });
  for (const auto& [name, array] : all) {
    if (runs_.empty() || runs_.back().size() == job.stream()->fields.size()) runs_.emplace_back();
    runs_.back().push_back(array);
  }
}

void Records::move_into(std::size_t field, const Array& column) {
  std::int64_t first = 0;
  for (std::vector<Array>& run : runs_) {
    const Array values = std::exchange(run[field], {});
    device_.copy(column.slice(first, values.size()), values);
    first += values.size();
  }
}

void stream_into(const Context& context, Job& job, const Array& column) {
  BlockPlacer placer(device_of(context), column);
  complete(context, job, &placer);
  exchange(context, placer.filled, [&](const State& theirs) {
    for (const auto& [first, values] : theirs)
      placer.device.copy(column.slice(std::stoll(first), values.size()), values);
  });
}

}  // namespace everypair::detail
