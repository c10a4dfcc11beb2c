// Runs a job for a library call.
#include "everypair/jobs/context.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/core/wording.hpp"
#include "everypair/files/checkpoint.hpp"
#include "everypair/files/checkpoint_lock.hpp"
#include "everypair/files/staged_file.hpp"
#include "everypair/jobs/alike_ranks.hpp"
#include "everypair/jobs/identity.hpp"
#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {
namespace {

// Collective. A caller is heard only between rounds, so they are as short as any rank needs them.
double round_seconds_of(const Context& context, Ranks& ranks) {
  constexpr double kShortest = 0.002;
  double seconds = context.progress ? 0.5 : 1;
  if (!context.checkpoint.empty()) seconds = std::clamp(context.checkpoint_every, kShortest, seconds);
  return std::ranges::min(ranks.gather(seconds));
}

// Collective. The root holds the lock. Null without a checkpoint.
std::unique_ptr<CheckpointLock> claim_checkpoint(const Context& context, Ranks& ranks) {
  const auto [least, greatest] = std::ranges::minmax(ranks.gather(checksum(Array::text(context.checkpoint))));
  if (least != greatest) refuse("the ranks name different checkpoints, but share one");
  std::unique_ptr<CheckpointLock> lock;
  if (context.checkpoint.empty()) return lock;
  ranks.agree([&] {
    if (!(context.checkpoint_every >= 0)) refuse("--checkpoint-every must not be negative");
    if (!ranks.is_root()) return;
    lock = std::make_unique<CheckpointLock>(context.checkpoint);
    check_writable(context.checkpoint);
  });
  return lock;
}

// Collective. Null without a checkpoint.
std::unique_ptr<StateStore> store_of(const Context& context, Job& job, Ranks& ranks) {
  if (context.checkpoint.empty()) return nullptr;
  JobRecord record = record_of(context, job, ranks);
  State recipe = job.fold().recipe();
  recipe.erase("allow_nonfinite");  // a sum that was refused for want of it may resume with it
  record.identity["kind of result"] = checksum(recipe);
  return make_checkpoint(
      context.checkpoint, record, [&context](const std::string& message) { warn_caller(context, message); },
      plain_state_format());
}

}  // namespace

void complete(const Context& context, Job& job, Sink* sink) {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  const std::unique_ptr<CheckpointLock> lock = claim_checkpoint(context, *ranks);
  Plan plan;
  ranks->agree([&] {
    job.load();
    plan = job.plan();
  });
  require_alike_ranks(context, job, plan, *ranks);
  const std::unique_ptr<StateStore> store = store_of(context, job, *ranks);

  SweepOptions options{.tiles = {0, plan.tiles}, .sink = sink, .store = store.get()};
  options.round_seconds = round_seconds_of(context, *ranks);
  double saved_at = 0;
  options.between_rounds = [&](const Progress& progress) {
    bool goes_on = true;
    ranks->agree([&] { goes_on = !context.progress || context.progress(progress.done); });
    if (!goes_on) return Next::save_and_stop;
    // The root's clock alone says when to save.
    if (!store || !ranks->is_root()) return Next::go_on;
    if (progress.seconds - saved_at - progress.last_save < context.checkpoint_every) return Next::go_on;
    saved_at = progress.seconds;
    return Next::save;
  };
  sweep(job, plan, *ranks, options);
  share_fold(job.fold(), *ranks);
  ranks->agree([&] {
    job.fold().finish();
    if (context.progress) context.progress(1);
  });
  if (!store) return;
  ranks->agree([&] {
    if (ranks->is_root()) remove_checkpoint(context.checkpoint);
  });
}

void warn_caller(const Context& context, const std::string& message) {
  if (context.warn) context.warn(in_library_words(message));
}

void rethrow_as_error() {
  try {
    Ranks().agree([] { throw; });
  } catch (const Error& error) {
    throw Error(in_library_words(error.what()), error.cause());
  }
  throw;
}

}  // namespace everypair::detail
