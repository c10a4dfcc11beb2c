// Kokkos starts once and is never ended. Its team of threads is made again when a call wants another size.
#include "everypair/python/session.hpp"

#include <exception>
#include <latch>
#include <thread>

#include "everypair/core/fail.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/jobs/records.hpp"
#include "everypair/mpi/world.hpp"

namespace everypair::detail {
namespace {

constexpr double kMostForOneThread = 1 << 16;
constexpr std::int64_t kMostKeptBytes = std::int64_t{256} << 20;

// The worker's own, so that a forked child has none of it.
struct WorkerState {
  std::optional<Placement> alone;
  std::optional<ExecutionSpace> space;
  int threads = 0;
  int most_threads = 1;
  Workspace workspace;
};

WorkerState& worker_state() {
  thread_local WorkerState state;
  return state;
}

// OpenMP ends the process where it cannot have its threads.
void require_threads(int threads) {
  if (threads <= worker_state().most_threads) return;
  std::latch all_started(1);
  std::vector<std::jthread> others;
  others.reserve(threads);
  std::optional<std::string> problem;
  try {
    while (std::ssize(others) + 1 < threads) others.emplace_back([&] { all_started.wait(); });
  } catch (const std::exception& error) {
    problem = error.what();
  }
  all_started.count_down();
  if (problem) fail("cannot start {} threads ({}); ask for fewer with --threads", threads, *problem);
  worker_state().most_threads = threads;
}

void start_kokkos(int threads) {
  static const Runtime* runtime = nullptr;
  if (runtime != nullptr) return;
  require_threads(threads);
  const std::terminate_handler callers = std::get_terminate();
  runtime = new Runtime(threads, {});
  std::set_terminate(callers);
}

// Before version 4, Kokkos has one team, which belongs to the thread that last made it.
ExecutionSpace space_with([[maybe_unused]] int threads) {
#ifndef KOKKOS_ENABLE_OPENMP
  return {};
#else
  omp_set_dynamic(0);
  threads = std::min(threads, omp_get_thread_limit());
  omp_set_num_threads(threads);
#if KOKKOS_VERSION >= 40000
  return Kokkos::OpenMP(threads);
#else
  if (Kokkos::OpenMP::impl_is_initialized()) Kokkos::OpenMP::impl_finalize();
#if KOKKOS_VERSION >= 30700
  Kokkos::OpenMP::impl_initialize(Kokkos::InitializationSettings().set_num_threads(threads));
#else
  Kokkos::OpenMP::impl_initialize(threads);
#endif
  return {};
#endif
#endif
}

}  // namespace

Session::Session(QueuedCall& queued, const SessionOptions& options, Answer& answer)
    : queued_(queued),
      options_(options),
      answer_(answer),
      communicator_(options.comm ? communicator_of(*options.comm) : kNoCommunicator),
      ranks_(make_ranks(communicator_)) {
  std::optional<Placement>& alone = worker_state().alone;
  if (!options.comm && !alone) alone = place_threads(std::nullopt, *ranks_);
  placement_ = options.comm ? place_threads(std::nullopt, *ranks_) : *alone;
}

Session::~Session() {
  if (Workspace& workspace = worker_state().workspace; workspace.bytes() > kMostKeptBytes) workspace.release();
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
  if (!is_small) queued_.mark_as_long();
  const int threads = std::min(is_small ? 1 : options_.threads.value_or(placement_.threads), kMostThreads);
  WorkerState& state = worker_state();
  ranks_->agree([&] {
    if (threads == state.threads) return;
    // From version 4 on, that number also bounds the threads that take tiles.
    start_kokkos(KOKKOS_VERSION >= 40000 ? std::max(threads, placement_.threads) : threads);
    require_threads(threads);
    state.threads = 0;
    state.space = space_with(threads);
    state.threads = threads;
  });
  context_ = std::make_unique<Context>(Context{.space = state.space.value(),
                                               .communicator = communicator_,
                                               .workspace = &state.workspace,
                                               .progress = [this](double share) { return queued_.report(share); },
                                               .checkpoint = options_.checkpoint,
                                               .warn = call().warn});
  if (options_.checkpoint_every) context_->checkpoint_every = *options_.checkpoint_every;
  return *context_;
}

void Session::run(double items, const std::function<std::unique_ptr<Job>(const Context&)>& make_job) {
  const Context& started = context(items);
  std::unique_ptr<Job> job;
  ranks_->agree([&] {
    job = make_job(started);
    const Needs needs = job->needs();
    const std::int64_t bytes = needs.host + std::min(needs.output, std::numeric_limits<std::int64_t>::max() / 2);
    if (bytes > kUncheckedBytes) check_memory(Needs{.host = bytes}, placement_, {});
  });
  answer_.result = result_on_host(started, *job);
  for (const std::string& warning : answer_.result.warnings) started.warn(warning);
}

}  // namespace everypair::detail
