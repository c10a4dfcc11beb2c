// One GPU, one stream of our own, and a cache of the memory that results have had. Kokkos starts with the first job.
#include <cuda.h>
#include <cuda_runtime.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/runtime.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/python/backend.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kBlockStep = 512;

using Blocks = std::multimap<std::size_t, void*>;  // by their size

// The smallest that holds so many bytes, unless it is twice as large.
Blocks::iterator find_fitting(Blocks& blocks, std::size_t bytes) {
  const auto found = blocks.lower_bound(bytes);
  return found != blocks.end() && found->first / 2 <= bytes ? found : blocks.end();
}

__global__ void probe_architecture() {}

// The error is cleared, or Kokkos would take it for its own.
void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  fail("cannot {}: {}", action, cudaGetErrorString(status));
}

// Leaves the thread's choice of GPU as it was, since the caller's libraries go by it.
class InContext {
 public:
  explicit InContext(CUcontext context) { cuCtxPushCurrent(context); }
  InContext(const InContext&) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
  }
};

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    fail("this is a CUDA build and it finds no GPU ({}); use a build for the CPU here", cudaGetErrorString(status));
  }
  return count;
}

struct Card {
  explicit Card(int number) : device(number) {
    if (number < 0 || number >= device_count()) refuse("there is no GPU {}", number);
    CUdevice handle = 0;
    cuDeviceGet(&handle, number);
    check_cuda(static_cast<cudaError_t>(cuDevicePrimaryCtxRetain(&context, handle)), "start on the GPU");
    const InContext current(context);
    cudaFuncAttributes attributes{};
    check_cuda(cudaFuncGetAttributes(&attributes, probe_architecture), "run this build's kernels on this GPU");
    // It follows the default stream unasked, as Kokkos expects.
    check_cuda(cudaStreamCreate(&stream), "start on the GPU");
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "start on the GPU");
    cuDeviceTotalMem(&most_kept, handle);
    most_kept /= 16;
  }

  // cudaFree waits for every stream.
  void free_idle() {
    idle.merge(freed);
    for (const auto& [bytes, block] : idle) cudaFree(block);
    idle.clear();
    idle_bytes = 0;
  }

  int device;
  pid_t process = getpid();
  CUcontext context = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  std::size_t most_kept = 0;
  std::optional<ExecutionSpace> space;
  std::optional<Error> failed_start;  // Kokkos cannot be tried twice

  std::mutex mutex;  // for the rest
  Blocks idle;
  Blocks freed;                // idle too, but work that a caller queued before freeing one may still read it
  std::size_t idle_bytes = 0;  // of both
  bool has_ended = false;
};

std::atomic<Card*> claimed = nullptr;  // never freed

// The one that is claimed, or else this.
Card& card(int device = 0) {
  if (claimed == nullptr) {
    static std::mutex claiming;
    const std::lock_guard lock(claiming);
    if (claimed == nullptr) claimed = new Card(device);
  }
  if (!may_use_device()) fail("a forked process cannot use its parent's GPU; start it with the method \"spawn\"");
  return *claimed;
}

void give_back(void* block, std::size_t bytes) {
  if (!may_use_device()) return;
  Card& own = *claimed;
  const std::lock_guard lock(own.mutex);
  if (own.has_ended) return;
  if (own.idle_bytes + bytes > own.most_kept) {
    const InContext current(own.context);
    if (bytes > own.most_kept) return void(cudaFree(block));
    own.free_idle();
  }
  own.freed.emplace(bytes, block);
  own.idle_bytes += bytes;
}

void start_kokkos(Card& own) {
  if (own.failed_start) throw Error(*own.failed_start);
  constexpr std::size_t kToStart = std::size_t{64} << 20;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaSetDevice(own.device), "start on the GPU");
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "start on the GPU");
  if (free_bytes < kToStart)
    fail("out of memory: the GPU has only {} free", show_bytes(static_cast<double>(free_bytes)));
  const std::terminate_handler callers = std::get_terminate();
  try {
    [[maybe_unused]] static const auto* const runtime =
        new Runtime(1, {fmt::format("--kokkos-device-id={}", own.device)});
    own.space.emplace(own.stream);
  } catch (const std::exception& error) {
    own.failed_start = Error(fmt::format("cannot start on the GPU: {}", error.what()), Error::Cause::failure);
  }
  std::set_terminate(callers);
  if (own.failed_start) throw Error(*own.failed_start);
}

}  // namespace

bool has_gpu() { return true; }

std::unique_ptr<Context> start_context(int /*threads*/, int /*usual_threads*/, int rank) {
  Card& own = card(claimed == nullptr ? rank % device_count() : 0);
  if (!own.space) start_kokkos(own);
  return std::make_unique<Context>(Context{.space = *own.space});
}

// Kokkos complains unless it is ended.
void end_backend() {
  if (claimed == nullptr || !may_use_device()) return;
  Card& own = *claimed;
  const std::lock_guard lock(own.mutex);
  own.has_ended = true;
  const InContext current(own.context);
  if (Kokkos::is_initialized() && cudaDeviceSynchronize() == cudaSuccess) Kokkos::finalize();
}

std::intptr_t claim_device(int device) {
  const Card& own = card(device);
  if (own.device != device) {
    refuse("it is on GPU {}, but this process computes on GPU {}; move it there, or use a process for each GPU", device,
           own.device);
  }
  return reinterpret_cast<std::intptr_t>(own.stream);
}

void claim_callers_device() {
  CUdevice device = 0;
  if (claimed == nullptr && cuCtxGetDevice(&device) == CUDA_SUCCESS) card(device);
}

DeviceName claimed_device() { return {2, card().device}; }

void follow_stream(std::intptr_t stream) {
  if (stream == 0) return;
  const Card& own = card();
  const InContext current(own.context);
  const auto callers = reinterpret_cast<cudaStream_t>(stream);
  cudaStreamCaptureStatus capture{};
  check_cuda(cudaStreamIsCapturing(callers, &capture), "wait for the caller's stream");
  if (capture != cudaStreamCaptureStatusNone) refuse("a call cannot be captured in a CUDA graph");
  check_cuda(cudaEventRecord(own.event, callers), "wait for the caller's stream");
  check_cuda(cudaStreamWaitEvent(own.stream, own.event), "wait for the caller's stream");
}

Array allocate_for_caller(Type type, std::int64_t size) {
  if (size < 0 || static_cast<std::size_t>(size) > PTRDIFF_MAX / 4 / size_of(type)) throw std::bad_alloc();
  std::size_t bytes = (size * size_of(type) / kBlockStep + 1) * kBlockStep;
  Card& own = card();
  const InContext current(own.context);
  void* block = nullptr;
  std::unique_lock lock(own.mutex);
  // Small blocks are gathered, so that one wait serves many calls.
  const bool repays_waiting = bytes > std::size_t{1} << 16 || own.freed.size() >= 32;
  if (repays_waiting && find_fitting(own.idle, bytes) == own.idle.end() &&
      find_fitting(own.freed, bytes) != own.freed.end()) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
    own.idle.merge(own.freed);
  }
  if (const auto found = find_fitting(own.idle, bytes); found != own.idle.end()) {
    std::tie(bytes, block) = *found;
    own.idle.erase(found);
    own.idle_bytes -= bytes;
  } else if (cudaMalloc(&block, bytes) != cudaSuccess) {
    cudaGetLastError();
    own.free_idle();
    if (cudaMalloc(&block, bytes) != cudaSuccess) {
      cudaGetLastError();
      fail("out of memory: the GPU has no room for a result of {}", show_bytes(static_cast<double>(bytes)));
    }
  }
  lock.unlock();
  return {type, size, std::shared_ptr<void>(block, [bytes](void* freed) { give_back(freed, bytes); }), Place::device};
}

void release_idle_memory() {
  Card& own = card();
  const InContext current(own.context);
  const std::lock_guard lock(own.mutex);
  own.free_idle();
}

std::int64_t most_kept_bytes() { return claimed == nullptr ? 0 : static_cast<std::int64_t>(claimed.load()->most_kept); }

void copy_now(void* to, const void* from, std::size_t bytes) {
  const Card& own = card();
  const InContext current(own.context);
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own.stream), "copy an array");
  check_cuda(cudaStreamSynchronize(own.stream), "copy an array");
}

void wait_for_device() noexcept {
  if (claimed != nullptr && may_use_device()) cudaStreamSynchronize(claimed.load()->stream);
}

bool may_use_device() { return claimed == nullptr || claimed.load()->process == getpid(); }

}  // namespace everypair::detail
