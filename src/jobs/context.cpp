// Runs a job for a library call.
#include "everypair/jobs/context.hpp"

#include "everypair/jobs/alike_ranks.hpp"
#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {

void complete(const Context& context, Job& job, Sink* sink) {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  Plan plan;
  ranks->agree([&] {
    job.load();
    plan = job.plan();
  });
  require_alike_ranks(context, job, plan, *ranks);
  sweep(job, plan, *ranks, {.tiles = {0, plan.tiles}, .sink = sink});
  share_fold(job.fold(), *ranks);
  ranks->agree([&] { job.fold().finish(); });
}

}  // namespace everypair::detail
