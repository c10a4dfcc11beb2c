// Times a few batches from each quarter of the tiles, or from their start, and scales up.
#include "everypair/cli/dry_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "everypair/cli/units.hpp"
#include "everypair/sweep/schedule.hpp"

namespace everypair::detail {
namespace {

struct Sample final : Sink {
  void write(const Block& block) override {
    for (const Array& column : block.columns) bytes += static_cast<double>(column.size() * size_of(column.type()));
  }

  double bytes = 0;
  double work = 0;
  double seconds = 0;
};

Sample take_sample(Job& job, const Plan& plan, Tiles tiles, std::int64_t first_tile) {
  const int places = plan.warms_up ? 1 : 4;
  const double seconds_at_each = 0.6 / places;
  Sample sample;
  for (int place = 0; place < places; ++place) {
    Tiles left = plan.warms_up ? Tiles{first_tile, plan.tiles} : share_of(job, tiles, place, places);
    const Stopwatch clock;
    for (std::int64_t size = plan.first_batch; left.count() > 0 && clock.seconds() < seconds_at_each;) {
      const Tiles batch{left.first, left.first + std::min(size, left.count())};
      job.run(batch, job.stream() != nullptr ? &sample : nullptr);
      sample.work += work_of(job, batch);
      left.first = batch.end;
      if (clock.seconds() < seconds_at_each / 4) size = 2 * batch.count();
    }
    sample.seconds += clock.seconds();
  }
  return sample;
}

}  // namespace

void print_estimate(const Run& run, const FittedJob& fitted, const Plan& plan, Tiles tiles, double plan_seconds) {
  Job& job = *fitted.job;
  const Needs& needs = fitted.needs;
  if (fitted.in_panels) job.run({0, 1}, nullptr);  // which loads a block, as few of its tiles do
  const Sample sample = take_sample(job, plan, tiles, fitted.in_panels ? 1 : 0);
  const double scale = sample.work > 0 ? work_of(job, tiles) / sample.work : 0;
  const double output = job.stream() != nullptr ? sample.bytes * scale : static_cast<double>(needs.output);
  fmt::print("pairs: {}\n", plan.pairs);
  fmt::print("memory per rank: {}\n", show_bytes(static_cast<double>(fitted.held + needs.host)));
  if (needs.device > 0) fmt::print("GPU memory per rank: {}\n", show_bytes(static_cast<double>(needs.device)));
  fmt::print("output size: {} as .h5 or .npy\n", show_bytes(output));
  fmt::print("estimated time: {} on {}, without writing\n",
             show_seconds(plan_seconds + sample.seconds * scale / run.ranks().size()),
             counted(run.ranks().size(), "rank"));
  std::fflush(stdout);

  if (const auto path = run.arguments().text("-o")) {
    const auto room =
        static_cast<double>(std::filesystem::space(std::filesystem::absolute(*path).parent_path()).available);
    if (output > room) run.warn(fmt::format("the disk of {} has only {} free", *path, show_bytes(room)));
  }
}

}  // namespace everypair::detail
