// Runs a job for a library call.
#include "everypair/jobs/context.hpp"

#include <algorithm>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/wording.hpp"
#include "everypair/files/checkpoint.hpp"
#include "everypair/files/checkpoint_lock.hpp"
#include "everypair/files/staged_file.hpp"
#include "everypair/jobs/alike_ranks.hpp"
#include "everypair/jobs/identity.hpp"
#include "everypair/jobs/panels.hpp"
#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {
namespace {

constexpr const char* kNoOwnRows = "--own-rows is for `knn` and for the counts of `within`";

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

// A stream is gathered in memory too.
std::int64_t bytes_needed(const Job& job) {
  const Needs needs = job.needs();
  return std::max(needs.host, needs.device) + (job.stream() != nullptr ? needs.output : 0);
}

// Returns this rank's rows where the context asks for those.
std::optional<Result> run_to_end(const Context& context, Job& job, Sink* sink, Ranks& ranks) {
  const std::unique_ptr<CheckpointLock> lock = claim_checkpoint(context, ranks);
  Plan plan;
  std::optional<Owners> owners;
  ranks.agree([&] {
    if (context.memory > 0 && bytes_needed(job) > context.memory) {
      refuse("the job needs {} of memory a rank, and --memory is {}", show_least_bytes(bytes_needed(job)),
             show_bytes(static_cast<double>(context.memory)));
    }
    job.load();
    if (context.own_rows && job.row_fold() == nullptr) refuse("{}", kNoOwnRows);
    if (context.own_rows) owners.emplace(job, ranks);
    plan = job.plan();
  });
  require_alike_ranks(context, job, plan, ranks);
  const std::unique_ptr<StateStore> store = store_of(context, job, ranks);

  SweepOptions options{.tiles = {0, plan.tiles}, .sink = sink, .store = store.get()};
  options.round_seconds = round_seconds_of(context, ranks);
  options.owners = owners ? &*owners : nullptr;
  double saved_at = 0;
  options.between_rounds = [&](const Progress& progress) {
    bool goes_on = true;
    ranks.agree([&] { goes_on = !context.progress || context.progress(progress.done); });
    if (!goes_on) return Next::save_and_stop;
    // The root's clock alone says when to save.
    if (!store || !ranks.is_root()) return Next::go_on;
    if (progress.seconds - saved_at - progress.last_save < context.checkpoint_every) return Next::go_on;
    saved_at = progress.seconds;
    return Next::save;
  };
  sweep(job, plan, ranks, options);
  std::optional<Result> own;
  if (owners) own = owners->outline();
  if (!owners) share_fold(job.fold(), ranks);
  ranks.agree([&] {
    if (own && owners) {
      own->columns = job.row_fold()->finish_rows(owners->own_rows());
      own->shape.records = own->columns.front().size();
    } else {
      job.fold().finish();
    }
    if (context.progress) context.progress(1);
  });
  if (!store) return own;
  ranks.agree([&] {
    if (ranks.is_root()) remove_checkpoint(context.checkpoint);
  });
  return own;
}

}  // namespace

void complete(const Context& context, Job& job, Sink* sink) {
  if (context.own_rows) refuse("{}", kNoOwnRows);
  run_to_end(context, job, sink, *make_ranks(context.communicator));
}

Result complete_result(const Context& context, Job& job) {
  const std::unique_ptr<Ranks> ranks = make_ranks(context.communicator);
  std::unique_ptr<Job> in_panels;
  const auto on_any_rank = [&](bool holds) { return std::ranges::max(ranks->gather(holds ? 1 : 0)) == 1; };
  if (on_any_rank(context.memory > 0 && bytes_needed(job) > context.memory)) {
    in_panels = job.in_panels(*ranks, {.room = {context.memory, context.memory},
                                       .spreads = context.checkpoint.empty(),
                                       .has_identity = !context.checkpoint.empty()});
    if (!on_any_rank(in_panels && bytes_needed(*in_panels) < bytes_needed(job))) in_panels.reset();
  }
  Job& chosen = in_panels ? *in_panels : job;
  const std::optional<Result> own = run_to_end(context, chosen, nullptr, *ranks);
  return own ? *own : chosen.fold().result();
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
