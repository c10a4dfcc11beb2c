// All of it works on bytes, so that Kokkos compiles one allocation, fill and copy for all types.
#include "everypair/exec/device.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

#ifdef KOKKOS_HAS_SHARED_HOST_PINNED_SPACE
using PinnedSpace = Kokkos::SharedHostPinnedSpace;
#else
using PinnedSpace = Kokkos::HostSpace;
#endif

template <class Space>
using Bytes = Kokkos::View<std::uint8_t*, Space>;

template <class Space>
std::shared_ptr<void> owned(const Bytes<Space>& bytes) {
  return {std::make_shared<Bytes<Space>>(bytes), bytes.data()};
}

// Kokkos's own fill takes a byte at a time.
struct FillRuns {
  static constexpr std::size_t kRun = 1 << 16;

  std::uint8_t* to;
  std::size_t bytes;
  std::uint8_t byte;

  KOKKOS_FUNCTION void operator()(std::size_t run) const {
    memset(to + run * kRun, byte, bytes - run * kRun < kRun ? bytes - run * kRun : kRun);
  }
};

// Kokkos would start its threads. Launches on OpenMP's are done when they return.
bool is_small_on_host([[maybe_unused]] std::size_t bytes) {
#ifdef KOKKOS_ENABLE_OPENMP
  if (std::is_same_v<ExecutionSpace, Kokkos::OpenMP>) return bytes <= std::size_t{1} << 18;
#endif
  return false;
}

// CUDA has taken a small block of ordinary memory by the time that its copy is queued, so the host need not wait.
bool is_taken_at_once([[maybe_unused]] const void* from, [[maybe_unused]] std::size_t bytes) {
#ifdef KOKKOS_ENABLE_CUDA
  cudaPointerAttributes source{};
  return bytes <= std::size_t{1} << 16 && cudaPointerGetAttributes(&source, from) == cudaSuccess &&
         source.type == cudaMemoryTypeUnregistered;
#else
  return false;
#endif
}

template <class Action>
void with_bytes(const void* data, Place place, std::size_t bytes, const Action& action) {
  auto* const first = static_cast<std::uint8_t*>(const_cast<void*>(data));
  if (place == Place::device) return action(Bytes<MemorySpace>(first, bytes));
  action(Bytes<Kokkos::HostSpace>(first, bytes));
}

}  // namespace

std::shared_ptr<void> Device::allocate_bytes(const std::string& label, std::int64_t size, std::size_t element) const {
  if (size < 0 || static_cast<std::size_t>(size) > PTRDIFF_MAX / 4 / element) throw std::bad_alloc();
  const auto bytes = static_cast<std::int64_t>(size * element);
  const auto fresh = [&] {
    try {
      return owned(result<Bytes<MemorySpace>>(label, bytes));
    } catch (const std::exception&) {
      if (kOnHost) throw;
      fail("out of memory: the GPU has no room for {} more", show_bytes(static_cast<double>(bytes)));
    }
  };
  return workspace_ != nullptr ? workspace_->device_.take(bytes, fresh) : fresh();
}

Array Device::allocate(const std::string& label, Type type, std::int64_t size) const {
  return {type, size, allocate_bytes(label, size, size_of(type)), Place::device};
}

Array Device::allocate_pinned(const std::string& label, Type type, std::int64_t size) const {
  const auto bytes = static_cast<std::int64_t>(size * size_of(type));
  const auto fresh = [&] {
    return owned(Bytes<PinnedSpace>(Kokkos::view_alloc(Kokkos::WithoutInitializing, "everypair::" + label), bytes));
  };
  return {type, size, workspace_ != nullptr ? workspace_->pinned_.take(bytes, fresh) : fresh(), Place::host};
}

void Device::fill_bytes(void* to, std::size_t bytes, std::uint8_t byte) const {
  if (is_small_on_host(bytes)) return void(std::fill_n(static_cast<std::uint8_t*>(to), bytes, byte));
  if constexpr (kOnHost) {
    const auto runs = static_cast<std::int64_t>((bytes + FillRuns::kRun - 1) / FillRuns::kRun);
    for_each("fill", runs, FillRuns{static_cast<std::uint8_t*>(to), bytes, byte});
  } else {
#ifdef KOKKOS_ENABLE_CUDA
    if (cudaSetDevice(space_.cuda_device()) != cudaSuccess ||
        cudaMemsetAsync(to, byte, bytes, space_.cuda_stream()) != cudaSuccess) {
      fail("cannot write to the GPU's memory: {}", cudaGetErrorString(cudaGetLastError()));
    }
#else
    Kokkos::deep_copy(space_, Bytes<MemorySpace>(static_cast<std::uint8_t*>(to), bytes), byte);
#endif
  }
}

void Device::copy_bytes(void* to, Place to_place, const void* from, Place from_place, std::size_t bytes) const {
  if (bytes == 0) return;
  if (is_small_on_host(bytes)) {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
    return;
  }
  with_bytes(to, to_place, bytes, [&](const auto& target) {
    with_bytes(from, from_place, bytes, [&](const auto& source) { Kokkos::deep_copy(space_, target, source); });
  });
  if (to_place == Place::host || (from_place == Place::host && !is_taken_at_once(from, bytes))) fence();
}

void Device::copy(const Array& to, const Array& from) const {
  copy_bytes(to.data(), to.place(), from.data(), from.place(), from.size() * size_of(from.type()));
}

Array Device::upload(const std::string& label, const Array& array) const {
  if (kOnHost || array.place() == Place::device) return array.taken_as(Place::device);
  Array uploaded = allocate(label, array.type(), array.size());
  copy(uploaded, array);
  return uploaded;
}

Array Device::download(const Array& array) const {
  fence();
  if (kOnHost || array.place() == Place::host) return array.taken_as(Place::host);
  Array downloaded(array.type(), array.size());
  copy(downloaded, array);
  return downloaded;
}

}  // namespace everypair::detail
