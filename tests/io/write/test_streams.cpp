// A stream gives the file of the whole result, however its blocks are spread over ranks, runs and parts.
#include <algorithm>
#include <numeric>

#include "everypair/io/part_set.hpp"
#include "everypair/io/write/state_file.hpp"
#include "everypair/mpi/communicator.hpp"
#include "io/write/written.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kStreamTiles = 12;

struct StreamCase {
  Result result;
  Shape shape;
  std::string ending;
};

std::vector<StreamCase> stream_cases() {
  std::vector<StreamCase> cases;
  for (const std::string ending : {".tsv", ".npy", ".h5"}) {
    for (const Layout layout : {Layout::records, Layout::rows, Layout::neighbours, Layout::matrix, Layout::condensed}) {
      const Result result = sample_result(layout);
      if (layout != Layout::condensed || ending != ".tsv") cases.push_back({result, result.shape, ending});
      if (layout == Layout::records) cases.push_back({result, {.fields = result.shape.fields}, ending});
    }
  }
  return cases;
}

// Tiles grow in size, and the first ones are empty.
void write_tiles(const Result& result, Sink& sink, Ranks& ranks, Tiles tiles, bool shuffled) {
  std::vector<std::int64_t> order(tiles.count());
  std::iota(order.begin(), order.end(), tiles.first);
  if (shuffled) std::shuffle(order.begin(), order.end(), std::mt19937(3));
  const auto start = [&](std::int64_t tile) {
    return result.shape.records * tile * tile / kStreamTiles / kStreamTiles;
  };
  for (std::size_t k = ranks.rank(); k < order.size(); k += ranks.size()) {
    sink.begin({order[k], order[k] + 1});
    Block block{.first = start(order[k])};
    for (const Array& column : result.columns) {
      block.columns.push_back(column.slice(block.first, start(order[k] + 1) - block.first));
    }
    sink.write(block);
  }
}

std::string whole_file(const Result& result, const std::string& ending) {
  Ranks alone;
  const SharedFolder folder(alone);
  write_result(folder / ("whole" + ending), result, sample_presentation(), {});
  return bytes_of(folder / ("whole" + ending));
}

// Does the first half, and then some work that no checkpoint holds.
State interrupted_run(const StreamCase& one, const OutputOptions& options) {
  Ranks alone;
  const Presentation presentation = sample_presentation();
  const auto output = make_output(options, one.shape, presentation, alone);
  output->open({});
  write_tiles(one.result, *output, alone, {0, kStreamTiles / 2}, true);
  State saved = output->sync();
  write_tiles(one.result, *output, alone, {kStreamTiles - 2, kStreamTiles}, true);
  return saved;
}

void resumed_run(const StreamCase& one, const OutputOptions& options, const State& saved, Ranks& ranks) {
  const Presentation presentation = sample_presentation();
  const auto output = make_output(options, one.shape, presentation, ranks);
  output->open(saved);
  write_tiles(one.result, *output, ranks, {kStreamTiles / 2, kStreamTiles}, true);
  output->commit({});
}

TEST_CASE("a stream from any ranks gives the whole result's file", "[mpi]") {
  const auto ranks = make_ranks(test_communicator(), 64);
  const Presentation presentation = sample_presentation();
  for (const StreamCase& one : stream_cases()) {
    CAPTURE(one.ending, one.shape.layout, one.shape.records);
    const SharedFolder folder(*ranks);
    const std::string name = "out" + one.ending;
    const auto output = make_output({.path = folder / name}, one.shape, presentation, *ranks);
    output->open({});
    write_tiles(one.result, *output, *ranks, {0, kStreamTiles}, ranks->size() > 1);
    output->commit({});
    CHECK(bytes_of(folder / name) == whole_file(one.result, one.ending));
    CHECK(folder.names() == std::set{name});
  }
}

TEST_CASE("a stream resumes on other ranks, even after its file was published", "[mpi]") {
  const auto ranks = make_ranks(test_communicator(), 64);
  for (const StreamCase& one : stream_cases()) {
    CAPTURE(one.ending, one.shape.layout, one.shape.records);
    const SharedFolder folder(*ranks);
    const std::string name = "out" + one.ending;
    const OutputOptions options{folder / name, folder / "saved"};
    const State saved = ranks->from_root([&] { return interrupted_run(one, options); });
    CHECK(!folder.names().contains(name));
    for (int again = 0; again < 2; ++again) {
      ranks->gather(0);
      resumed_run(one, options, saved, *ranks);
      CHECK(bytes_of(options.path) == whole_file(one.result, one.ending));
    }
    ranks->agree([&] {
      if (ranks->is_root()) remove_checkpoint(options.checkpoint);
    });
    CHECK(folder.names() == std::set{name});
  }
}

TEST_CASE("a stream that is given up leaves the earlier file and nothing else") {
  Ranks alone;
  const Presentation presentation = sample_presentation();
  for (const StreamCase& one : stream_cases()) {
    const SharedFolder folder(alone);
    const std::string name = "out" + one.ending;
    put_bytes(folder / name, "earlier");
    for (const std::string& checkpoint : {std::string(), folder / "saved"}) {
      const auto output = make_output({folder / name, checkpoint}, one.shape, presentation, alone);
      output->open({});
      write_tiles(one.result, *output, alone, {0, kStreamTiles}, false);
    }
    CHECK(bytes_of(folder / name) == "earlier");
    CHECK(folder.names() == std::set{name});
  }
}

TEST_CASE("a file that took the place of a published one is not mistaken for it") {
  Ranks alone;
  const SharedFolder folder(alone);
  const Result result = sample_result(Layout::matrix);
  const StreamCase one{result, result.shape, ".npy"};
  const OutputOptions options{folder / "out.npy", folder / "saved"};
  const State saved = interrupted_run(one, options);
  resumed_run(one, options, saved, alone);
  write_result(options.path, result, {}, {});
  CHECK_THROWS_AS(resumed_run(one, options, saved, alone), Error);
  CHECK(bytes_of(options.path) == whole_file(result, ".npy"));
}

TEST_CASE("streamed parts merge into the whole result's file", "[mpi]") {
  const auto ranks = make_ranks(test_communicator(), 64);
  const Presentation presentation = sample_presentation();
  std::vector<StreamCase> cases = stream_cases();
  cases.push_back({sample_result(Layout::condensed), sample_result(Layout::condensed).shape, ".csv"});
  for (const StreamCase& one : cases) {
    CAPTURE(one.ending, one.shape.layout, one.shape.records);
    const SharedFolder folder(*ranks);
    std::vector<std::string> paths;
    for (const Tiles tiles : {Tiles{0, 5}, Tiles{5, 5}, Tiles{5, kStreamTiles}}) {
      const Part part{{.command = "toy"}, std::ssize(paths), 3, {}, one.shape, &presentation, {}, tiles};
      paths.insert(paths.begin(), folder / (std::to_string(part.index) + ".h5"));
      const auto output = make_part_output({.path = paths.front()}, part, *ranks);
      output->open({});
      write_tiles(one.result, *output, *ranks, tiles, true);
      output->commit({}, {});
    }
    if (!ranks->is_root()) continue;
    PartSet(paths).write_stream(folder / ("out" + one.ending), {});
    CHECK(bytes_of(folder / ("out" + one.ending)) == whole_file(one.result, one.ending));
  }
}

TEST_CASE("parts whose tiles overlap, leave a gap or are partly unknown are refused by name") {
  Ranks alone;
  const SharedFolder folder(alone);
  const Presentation presentation = sample_presentation();
  const std::vector<std::string> paths{folder / "first.h5", folder / "second.h5"};
  const auto write = [&](std::int64_t index, Tiles tiles) {
    write_part(paths[index], {{.command = "toy"}, index, 2, {}, {}, &presentation, {}, tiles}, {}, {});
  };
  const auto forget_tiles = [&](std::int64_t index) {
    State part = read_state_file(paths[index], "part");
    part.erase("tiles");
    write_state_file(paths[index], "part", part, {});
  };
  const std::string refusal = "the parts " + paths[0] + " and " + paths[1] +
                              " are of versions that share out the work differently; make all parts with one";
  write(0, {0, 5});
  for (const std::int64_t first : {4, 6}) {
    write(1, {first, 9});
    CHECK_THROWS_WITH(PartSet(paths), refusal);
  }
  write(1, {5, 9});
  CHECK_NOTHROW(PartSet(paths));
  forget_tiles(0);
  CHECK_THROWS_WITH(PartSet(paths), refusal);
  forget_tiles(1);
  CHECK_NOTHROW(PartSet(paths));
}

TEST_CASE("parts of two revisions of the arithmetic merge, but not those of two kinds of processor") {
  Ranks alone;
  const SharedFolder folder(alone);
  const Presentation presentation = sample_presentation();
  const std::vector<std::string> paths{folder / "first.h5", folder / "second.h5"};
  const auto beside_revision_2 = [&](const char* build) {
    for (const int index : {0, 1}) {
      const JobRecord job{.command = "sum", .build = index == 0 ? "revision 2, AVX2" : build};
      write_part(paths[index], {job, index, 2, {}, {}, &presentation, {}, {index, index + 1}}, {}, {});
    }
    return PartSet(paths);
  };
  CHECK(beside_revision_2("revision 1, AVX2").mixes_revisions());
  CHECK(!beside_revision_2("revision 2, AVX2").mixes_revisions());
  CHECK(beside_revision_2("revision 3, AVX2").mixes_revisions());
  CHECK_THROWS_AS(beside_revision_2("revision 1, NEON"), Error);
}

}  // namespace
}  // namespace everypair::detail
