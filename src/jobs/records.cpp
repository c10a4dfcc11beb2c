// Ranks exchange their blocks through the host, since MPI need not know the device's memory.
#include "everypair/jobs/records.hpp"

#include <fmt/format.h>

#include "everypair/core/growing_array.hpp"

namespace everypair::detail {
namespace {

// Holds this rank's blocks under names that no other rank uses. A checkpoint holds those of all ranks.
struct MemorySink : Sink {
  explicit MemorySink(const Context& context) : context(context), device(device_of(context)) {}

  // Takes a block that another rank or an earlier run made.
  virtual void adopt(const std::string& name, const Array& values) = 0;

  void open(const State& saved) override {
    if (saved.empty()) return;
    const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
    ranks->agree([&] {
      if (!ranks->is_root()) return;
      for (const auto& [name, values] : saved) adopt(name, values);
    });
  }

  State sync() override {
    const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
    State all;
    ranks->to_root(on_host(*ranks, arrays), [&](const State& theirs) { all.insert(theirs.begin(), theirs.end()); });
    return all;
  }

  // Collective. Gives every rank the blocks of all.
  void exchange() {
    const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
    if (ranks->size() == 1) return;
    const State own = arrays;
    for (int rank = 0; rank < ranks->size(); ++rank) {
      State theirs = on_host(*ranks, rank == ranks->rank() ? own : State{});
      ranks->broadcast(theirs, rank);
      ranks->agree([&] {
        if (rank == ranks->rank()) return;
        for (const auto& [name, values] : theirs) adopt(name, values);
      });
    }
  }

  // Collective.
  State on_host(Ranks& ranks, State blocks) const {
    ranks.agree([&] {
      for (auto& [name, array] : blocks) array = device.download(array);
    });
    return blocks;
  }

  const Context& context;
  Device device;
  State arrays;
};

// Keeps copies of a stream's blocks, under names that sort as the result does.
struct BlockKeeper final : MemorySink {
  using MemorySink::MemorySink;

  void adopt(const std::string& name, const Array& values) override { arrays[name] = values; }

  void begin(Tiles batch) override { tile = batch.first; }

  void write(const Block& block) override {
    for (const Array& column : block.columns) {
      const Array copy = device.allocate("block", column.type(), column.size());
      device.copy(copy, column);
      arrays[fmt::format("{:020}_{:020}", tile, arrays.size())] = copy;
    }
  }

  std::int64_t tile = 0;
};

// Appends a stream to columns on the host, where its blocks come in order. They then touch no other fresh memory.
struct BlockAppender final : Sink {
  BlockAppender(const Context& context, std::size_t fields) : device(device_of(context)), columns(fields) {}

  void write(const Block& block) override {
    for (std::size_t field = 0; field < columns.size(); ++field) {
      const Array& values = block.columns[field];
      const std::int64_t bytes = values.size() * static_cast<std::int64_t>(size_of(values.type()));
      device.copy(columns[field].extend(bytes), Place::host, static_cast<const std::byte*>(values.data()),
                  values.place(), bytes);
    }
  }

  Device device;
  std::vector<GrowingArray> columns;
};

// Puts each block in its place, and lists those places by their first record and their field.
struct BlockPlacer final : MemorySink {
  BlockPlacer(const Context& context, std::vector<Array> columns) : MemorySink(context), columns(std::move(columns)) {}

  void adopt(const std::string& name, const Array& values) override {
    const std::int64_t first = std::stoll(name);
    const Array& column = columns.at(std::stoul(name.substr(name.find('_') + 1)));
    if (values.type() != column.type() || first < 0 || values.size() > column.size() - first) {
      throw Error("the checkpoint holds a block that does not fit the result");
    }
    device.copy(arrays[name] = column.slice(first, values.size()), values);
  }

  void write(const Block& block) override {
    for (std::size_t field = 0; field < columns.size() && block.count() > 0; ++field) {
      adopt(fmt::format("{}_{}", block.first, field), block.columns[field]);
    }
  }

  std::vector<Array> columns;
};

void place_blocks(const Context& context, Job& job, const std::vector<Array>& columns) {
  BlockPlacer placer(context, columns);
  complete(context, job, &placer);
  placer.exchange();
  placer.device.fence();
}

}  // namespace

Records::Records(const Context& context, Job& job) : device_(device_of(context)) {
  if (job.stream() == nullptr) {
    runs_.push_back(complete_result(context, job).columns);
    return;
  }
  BlockKeeper keeper(context);
  complete(context, job, &keeper);
  keeper.exchange();
  for (const auto& [name, array] : keeper.arrays) {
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
  device_.fence();
}

std::int64_t Records::size_of_field(std::size_t field) const {
  std::int64_t size = 0;
  for (const std::vector<Array>& run : runs_) size += run[field].size();
  return size;
}

void stream_into(const Context& context, Job& job, const Array& column) { place_blocks(context, job, {column}); }

Result result_in(const Context& context, Job& job, const std::function<Array(Type, std::int64_t)>& allocate) {
  if (job.stream() == nullptr) {
    Result result = complete_result(context, job);
    for (Array& column : result.columns) {
      const Array made = std::exchange(column, allocate(column.type(), column.size()));
      device_of(context).copy(column, made);
    }
    device_of(context).fence();
    return result;
  }
  Result result{.shape = *job.stream()};
  const bool comes_in_order = context.checkpoint.empty() && make_ranks(context.communicator)->size() == 1;
  if (result.shape.records == Shape::kUnknown && comes_in_order && allocate(Type::u8, 0).place() == Place::host) {
    BlockAppender appender(context, result.shape.fields.size());
    complete(context, job, &appender);
    for (std::size_t k = 0; k < result.shape.fields.size(); ++k) {
      const Array column = appender.columns[k].finish(result.shape.fields[k].type);
      result.columns.push_back(column.size() > 0 ? column : allocate(column.type(), 0));
    }
    result.shape.records = result.columns.front().size();
  } else if (result.shape.records == Shape::kUnknown) {
    Records records(context, job);
    for (std::size_t k = 0; k < result.shape.fields.size(); ++k) {
      records.move_into(k,
                        result.columns.emplace_back(allocate(result.shape.fields[k].type, records.size_of_field(k))));
    }
    result.shape.records = result.columns.front().size();
  } else {
    make_ranks(context.communicator)->agree([&] {
      for (const Field& field : result.shape.fields)
        result.columns.push_back(allocate(field.type, result.shape.records));
    });
    place_blocks(context, job, result.columns);
  }
  result.warnings = job.fold().result().warnings;
  return result;
}

}  // namespace everypair::detail
