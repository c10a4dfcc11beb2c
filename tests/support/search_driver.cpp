// Drives a job by hand.
#include "support/search_driver.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "everypair/jobs/context.hpp"
#include "everypair/sweep/sweep.hpp"
#include "support/catch.hpp"

namespace search_tests {
namespace {

using namespace everypair::detail;

void append(Columns& columns, const Columns& more) {
  for (std::size_t field = 0; field < more.size(); ++field) {
    columns.at(field).insert(columns[field].end(), more[field].begin(), more[field].end());
  }
}

class OrderingSink final : public Sink {
 public:
  void begin(Tiles batch) override { tile_ = batch.first; }
  void write(const Block& block) override { blocks_.insert({tile_, {block.first, columns_of(block.columns)}}); }

  Columns joined(const Shape& shape) const {
    Columns columns(shape.fields.size());
    bool placed = true;
    for (const auto& [tile, block] : blocks_) {
      placed = placed && block.first == std::ssize(columns.front());
      append(columns, block.second);
    }
    if (shape.records != Shape::kUnknown) REQUIRE((placed && shape.records == std::ssize(columns.front())));
    return columns;
  }

 private:
  std::int64_t tile_ = 0;
  std::multimap<std::int64_t, std::pair<std::int64_t, Columns>> blocks_;
};

void run_batch(Job& job, Tiles batch, OrderingSink& sink) {
  REQUIRE(job.work_before(batch.end) > job.work_before(batch.first));
  sink.begin(batch);
  job.run(batch, job.stream() != nullptr ? &sink : nullptr);
}

Columns outcome(const Job& job, Fold& fold, const OrderingSink& sink) {
  fold.finish();
  return job.stream() != nullptr ? sink.joined(*job.stream()) : columns_of(fold.result().columns);
}

}  // namespace

Columns columns_of(const std::vector<Array>& arrays) {
  Columns columns;
  for (const Array& array : arrays) {
    const Array on_host = Device().download(array);
    with_type(array.type(), [&](auto zero) {
      const auto values = on_host.as<const decltype(zero)>();
      columns.emplace_back(values.begin(), values.end());
    });
  }
  return columns;
}

Columns run_whole(const MakeJob& make) {
  const std::unique_ptr<Job> job = make();
  job->load();
  OrderingSink sink;
  if (const std::int64_t tiles = job->plan().tiles; tiles > 0) run_batch(*job, {0, tiles}, sink);
  Ranks alone;
  sweep(*job, {}, alone, {});  // the later sweeps, if any
  return outcome(*job, job->fold(), sink);
}

Columns run_scattered(const MakeJob& make) {
  const std::unique_ptr<Job> jobs[] = {make(), make()};
  std::int64_t tiles = 0;
  for (const auto& job : jobs) {
    job->load();
    tiles = job->plan().tiles;
  }
  std::mt19937 random(tiles);
  std::vector<Tiles> batches;
  for (std::int64_t first = 0; first < tiles; first = batches.back().end) {
    batches.push_back({first, std::min<std::int64_t>(first + 1 + random() % (tiles / 4 + 1), tiles)});
  }
  std::shuffle(batches.begin(), batches.end(), random);
  OrderingSink sink;
  for (std::size_t n = 0; n < batches.size(); ++n) {
    run_batch(*jobs[n % 2], batches[n], sink);
    if (n % 4 != 1) continue;
    jobs[1]->flush();
    jobs[0]->fold().absorb(jobs[1]->fold().save());
    jobs[1]->fold().clear();
  }
  const std::unique_ptr<Fold> merged = restore_search_fold({}, jobs[0]->fold().recipe());
  for (const auto& job : jobs) {
    job->flush();
    merged->absorb(job->fold().save());
  }
  return outcome(*jobs[0], *merged, sink);
}

std::string difference(const Columns& found, const Columns& expected) {
  if (found.size() != expected.size()) return "another number of columns";
  for (std::size_t field = 0; field < found.size(); ++field) {
    const auto [ours, theirs] =
        std::mismatch(found[field].begin(), found[field].end(), expected[field].begin(), expected[field].end());
    if (ours == found[field].end() && theirs == expected[field].end()) continue;
    return "column " + std::to_string(field) + ", record " + std::to_string(ours - found[field].begin()) + " of " +
           std::to_string(found[field].size()) + " (expected " + std::to_string(expected[field].size()) +
           "): " + (ours == found[field].end() ? "nothing" : std::to_string(*ours)) + " in place of " +
           (theirs == expected[field].end() ? "nothing" : std::to_string(*theirs));
  }
  return "";
}

}  // namespace search_tests
