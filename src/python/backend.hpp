// What the module needs of its build's hardware. backend/ has one file for the host and one for CUDA.
//
// As everywhere, a CPU's device is the host under another name, so its tests take the way of a GPU's arrays too.
#pragma once
#include <cstdint>

#include "everypair/core/array.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

bool has_gpu();

// On the worker: starts Kokkos, and returns a context with nothing but its space. `usual_threads` are those of a call
// that names none. Where no GPU is claimed, `rank` picks one.
std::unique_ptr<Context> start_context(int threads, int usual_threads, int rank);

// With the worker paused, as the process ends.
void end_backend();

// The rest is for any thread.

// A process computes on one GPU. Takes this one, or refuses it; returns the stream on which all calls run.
std::intptr_t claim_device(int device);

// Takes the GPU on which this thread works, if it has one and none is claimed.
void claim_callers_device();

// As DLPack numbers them.
struct DeviceName {
  std::int32_t type;
  std::int32_t id;
};
DeviceName claimed_device();

// Later calls wait for all that is now queued on this stream of the claimed GPU.
void follow_stream(std::intptr_t stream);

// Memory on the device for a caller to keep. Any thread may free it, while any stream still reads it.
Array allocate_for_caller(Type type, std::int64_t size);
void release_idle_memory();

// What a process holds on to between calls, of working memory and again of freed results.
std::int64_t most_kept_bytes();

// Between the host and the device, after the queued work. Returns when it is done.
void copy_now(void* to, const void* from, std::size_t bytes);
void wait_for_device() noexcept;

// False in a forked child of a process that used a GPU, which must not even free its memory.
bool may_use_device();

}  // namespace everypair::detail
