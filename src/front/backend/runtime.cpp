// Starts and ends Kokkos.
#include "everypair/front/runtime.hpp"

#include <sched.h>

#include <algorithm>

#include "everypair/jobs/context.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "everypair/front/backend/gpu_cuda.hpp"
#else
#include "everypair/front/backend/gpu_none.hpp"
#endif

namespace everypair::detail {

Runtime::Runtime(int threads, const std::vector<std::string>& kokkos_flags) {
  require_gpu();
#ifdef KOKKOS_ENABLE_OPENMP
  // Kokkos fails where a team is smaller than it asked for.
  omp_set_dynamic(0);
  threads = std::min(threads, omp_get_thread_limit());
  // Kokkos counts the threads of a default team, and each rank's would then spin on every core of the node.
  omp_set_num_threads(threads);
#endif
  // Kokkos would warn of unbound and surplus threads on every rank; placement says it once, with the cure.
  std::vector<std::string> words{
      "everypair", "--kokkos-disable-warnings",
      (KOKKOS_VERSION >= 30700 ? "--kokkos-num-threads=" : "--kokkos-threads=") + std::to_string(threads)};
  words.insert(words.end(), kokkos_flags.begin(), kokkos_flags.end());
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t k = 0; k < words.size(); ++k) pointers[k] = words[k].data();
  int count = static_cast<int>(words.size());
  Kokkos::initialize(count, pointers.data());
  context_ = std::make_unique<Context>();
  threads_ = Kokkos::DefaultHostExecutionSpace().concurrency();
}

Runtime::~Runtime() {
  context_.reset();
  workspace_.reset();
  Kokkos::finalize();
}

void Runtime::reuse_memory() {
  workspace_ = std::make_unique<Workspace>();
  context_->workspace = workspace_.get();
}

Gpu Runtime::gpu() const { return describe_gpu(context_->space); }

int usable_cores() {
#ifdef KOKKOS_ENABLE_OPENMP
  return omp_get_num_procs();
#else
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
#endif
}

}  // namespace everypair::detail
