// Gathers the loops over points for NVIDIA cards, and launches their filters.
#include "everypair/kernels/points/cuda/loops.hpp"

#include <string>

#include "everypair/core/error.hpp"
#include "everypair/kernels/cuda/sorter.hpp"
#include "everypair/kernels/points/cuda/strip_test.hpp"

namespace everypair::detail::points {
namespace {

// Tensor cores align the products of a step and the sum so far to the largest, keep at least 23 bits after the point,
// and cut off the rest. That loses at most 18 x 2^-23 of the sum of the products' sizes in a step of 16.
Rounding rounding_of_halves(std::int64_t dimensions) {
  return {2.1e-4, static_cast<double>(dimensions + 16) * 0x1p-22};
}

constexpr FilterLoops filter_loops(const char* name, void (*filter)(const Device&, const FilterPass&)) {
  return {.name = name,
          .strip_rows = kStripRows,
          .packs_sides_alike = true,
          .scratch_bytes = sizeof(PassedGroups),
          .rounding = rounding_of_halves,
          .row_bytes = [](std::int64_t dimensions) { return std::int64_t{slabs_of(dimensions)} * kLineBytes; },
          .segments = [](const Device& device) { return std::int64_t{multiprocessors(device)} * kFilterWarps; },
          .pack = pack_halves,
          .filter = filter,
          .refine = refine_on_cuda,
          .by_teams = &kTeamListLoopsOnCuda};
}

const Hit* sort_on_cuda(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) {
  if (count < 2) return hits;
  tensor::Sorter sorter(device);
  const Hit* const sorted = sorter.sort_hits(patch, hits, spare, count);
  device.fence();
  return sorted;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string("CUDA: ") + cudaGetErrorString(status), Error::Cause::failure);
}

}  // namespace

int multiprocessors(const Device& device) { return device.space().cuda_device_prop().multiProcessorCount; }

void launch_filter(const char* label, const Device& device, void (*kernel)(FilterPass), int threads, int shared_bytes,
                   const FilterPass& pass) {
  Kokkos::Profiling::pushRegion(label);
  check(cudaSetDevice(device.space().cuda_device()));
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  const auto teams = static_cast<unsigned>(std::min<std::int64_t>(multiprocessors(device), pass.blocks.count()));
  kernel<<<teams, threads, shared_bytes, device.space().cuda_stream()>>>(pass);
  check(cudaGetLastError());
  Kokkos::Profiling::popRegion();
  sift_groups(device, pass, teams * kFilterWarps);
}

std::span<const Loops> cuda_loops() {
  static const FilterLoops filters[] = {
#ifdef EVERYPAIR_HOPPER
      filter_loops("cuda wgmma, half filter", filter_by_wgmma),
#endif
      filter_loops("cuda mma, half filter", filter_by_mma)};
  static const std::vector<Loops> all = [] {
    std::vector<Loops> loops;
    for (const FilterLoops& filter : filters)
      loops.push_back({"cuda", direct_on_cuda, &filter, traverse_on_cuda, sort_on_cuda});
    return loops;
  }();
  return all;
}

}  // namespace everypair::detail::points
