// Kokkos starts once and is never ended. Its team of threads is made again when a call wants another size.
#include <cstring>
#include <exception>
#include <latch>
#include <optional>
#include <thread>

#include "everypair/core/fail.hpp"
#include "everypair/front/runtime.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/python/backend.hpp"

namespace everypair::detail {
namespace {

// The worker's own, so that a forked child has none of it.
struct ThreadTeam {
  std::optional<ExecutionSpace> space;
  int threads = 0;
  int most_threads = 1;
};

ThreadTeam& team() {
  thread_local ThreadTeam own;
  return own;
}

// OpenMP ends the process where it cannot have its threads.
void require_threads(int threads) {
  if (threads <= team().most_threads) return;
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
  team().most_threads = threads;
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

std::unique_ptr<Context> start_context(int threads, int usual_threads, int /*rank*/) {
  ThreadTeam& own = team();
  if (threads != own.threads) {
    // From version 4 on, that number also bounds the threads that take tiles.
    start_kokkos(KOKKOS_VERSION >= 40000 ? std::max(threads, usual_threads) : threads);
    require_threads(threads);
    own.threads = 0;
    own.space = space_with(threads);
    own.threads = threads;
  }
  return std::make_unique<Context>(Context{.space = own.space.value()});
}

bool has_gpu() { return false; }
void end_backend() {}
std::intptr_t claim_device(int /*device*/) { return 0; }
void claim_callers_device() {}
DeviceName claimed_device() { return {1, 0}; }
void follow_stream(std::intptr_t /*stream*/) {}
Array allocate_for_caller(Type type, std::int64_t size) { return Array(type, size).taken_as(Place::device); }
void release_idle_memory() {}
std::int64_t most_kept_bytes() { return std::int64_t{256} << 20; }
void copy_now(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
void wait_for_device() noexcept {}
bool may_use_device() { return true; }

}  // namespace everypair::detail
