// A result is made where the call's arrays lie, on the host or the device.
#include "everypair/python/session.hpp"

#include <numeric>

#include "everypair/core/instruction_set.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/jobs/records.hpp"
#include "everypair/mpi/world.hpp"
#include "everypair/python/backend.hpp"

namespace everypair::detail {
namespace {

constexpr double kMostForOneThread = 1 << 16;

// The worker's own, so that a forked child has none of it.
struct WorkerState {
  std::optional<Placement> alone;
  Workspace workspace;
};

WorkerState& worker_state() {
  thread_local WorkerState state;
  return state;
}

}  // namespace

Session::Session(QueuedCall& queued, const SessionOptions& options, Answer& answer)
    : queued_(queued),
      options_(options),
      answer_(answer),
      communicator_(options.comm ? communicator_of(*options.comm) : kNoCommunicator),
      ranks_(make_ranks(communicator_)) {
  if (options.comm) agree_on_instruction_set(*ranks_);
  std::optional<Placement>& alone = worker_state().alone;
  if (!options.comm && !alone) alone = place_threads(std::nullopt, *ranks_);
  placement_ = options.comm ? place_threads(std::nullopt, *ranks_) : *alone;
}

Session::~Session() {
  // After an error, kernels may still be reading the caller's arrays.
  if (context_) wait_for_device();
  if (Workspace& workspace = worker_state().workspace; workspace.bytes() > most_kept_bytes()) workspace.release();
}

Call Session::call(Type real) const {
  const auto warn = [this](const std::string& message) {
    if (ranks_->is_root()) answer_.warnings.push_back(message);
  };
  return {.ranks = *ranks_,
          .real = real,
          .note = [](const std::string& /*note*/) {},
          .warn = warn,
          .headers = options_.headers,
          .threads = options_.threads.value_or(placement_.threads)};
}

const Context& Session::context(double items) {
  constexpr int kMostThreads = 512;  // of Kokkos's teams
  const bool is_small = items <= kMostForOneThread;
  if (!is_small && !has_gpu()) queued_.mark_as_long();
  const int threads = std::min(is_small ? 1 : options_.threads.value_or(placement_.threads), kMostThreads);
  std::unique_ptr<Context> started;
  ranks_->agree([&] { started = start_context(threads, placement_.threads, ranks_->rank()); });
  if (context_) {
    context_->space = started->space;
    return *context_;
  }
  context_ = std::move(started);
  context_->communicator = communicator_;
  context_->workspace = &worker_state().workspace;
  context_->progress = [this](double share) { return queued_.report(share); };
  context_->checkpoint = options_.checkpoint;
  context_->memory = options_.memory;
  context_->own_rows = options_.own_rows;
  context_->warn = call().warn;
  if (options_.checkpoint_every) context_->checkpoint_every = *options_.checkpoint_every;
  return *context_;
}

Array Session::allocate(Type type, std::int64_t size) const {
  if (!options_.on_device) return {type, size};
  try {
    return allocate_for_caller(type, size);
  } catch (const Error&) {
    worker_state().workspace.release();
    return allocate_for_caller(type, size);
  }
}

void Session::set_result(Result result) {
  answer_.result = std::move(result);
  for (const std::string& warning : answer_.result.warnings) call().warn(warning);
}

void Session::run(double items, const std::function<std::unique_ptr<Job>(const Context&)>& make_job) {
  const Context& started = context(items);
  std::unique_ptr<Job> job;
  ranks_->agree([&] {
    job = make_job(started);
    const Needs needs = job->needs();
    if (needs.device > most_kept_bytes()) release_idle_memory();
    if (has_gpu() && options_.on_device) return;
    const std::int64_t held = options_.memory > 0 ? std::min(needs.host, options_.memory) : needs.host;
    const std::int64_t bytes = held + std::min(needs.output, std::numeric_limits<std::int64_t>::max() / 2);
    if (bytes > kUncheckedBytes) check_memory(Needs{.host = bytes}, placement_, {});
  });
  set_result(result_in(started, *job, [this](Type type, std::int64_t size) { return allocate(type, size); }));
  if (!options_.own_rows) return;
  const Shape& shape = answer_.result.shape;
  const std::vector<std::int64_t> rows = ranks_->gather(shape.records / std::max<std::int64_t>(shape.width, 1));
  answer_.counts["first_row"] = std::accumulate(rows.begin(), rows.begin() + ranks_->rank(), std::int64_t{0});
}

}  // namespace everypair::detail
