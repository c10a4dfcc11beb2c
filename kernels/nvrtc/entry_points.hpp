// The kernels that NVRTC makes of a formula. Its source defines `Functor`, and then names the ones that it needs.
#pragma once
#include "everypair/kernels/nvrtc/block.hpp"
#include "everypair/kernels/rows/row_threads.hpp"
#include "everypair/kernels/sum/cuda/tensor_tiles.hpp"
#include "everypair/kernels/sum/cuda_tiles.hpp"
#include "everypair/kernels/sum/near_pairs.hpp"
#include "everypair/kernels/sum/pair_list.hpp"
#include "everypair/kernels/sum/product_threads.hpp"

namespace everypair::detail {

__device__ __forceinline__ std::int64_t thread_number() {
  return std::int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
}

}  // namespace everypair::detail

#define EVERYPAIR_SUM_ENTRIES(Reducer)                                                                  \
  using Body = CudaTiles<Functor, Reducer>;                                                             \
  static_assert(Body::kThreads == kBlockThreads);                                                       \
  extern "C" __global__ void __launch_bounds__(kBlockThreads, Body::kBlocksAtOnce)                      \
      run(const Functor functor, const TileWork work, const std::int64_t first) {                       \
    Body{functor, work, first}(blockIdx.x * kBlockThreads + threadIdx.x, 0);                            \
  }                                                                                                     \
  extern "C" __global__ void list(const Functor functor, const ListWork work, const std::int64_t first, \
                                  const std::int64_t end) {                                             \
    constexpr TermLayout kLayout = kPacketLayout<Functor::Real>;                                        \
    if (const std::int64_t n = first + thread_number(); n < end) {                                      \
      evaluate_listed<Functor::Real>(functor, work, n, kLayout);                                        \
    }                                                                                                   \
  }

#define EVERYPAIR_CUTOFF_ENTRIES(Reducer)                                                               \
  EVERYPAIR_SUM_ENTRIES(Reducer)                                                                        \
  extern "C" __global__ void near(const Functor functor, const NearWork work, const std::int64_t first, \
                                  const std::int64_t end) {                                             \
    if (const std::int64_t n = thread_number(); n < (end - first) * kClusterRows) {                     \
      NearThreads<Functor, Reducer>{functor, work, first}(n);                                           \
    }                                                                                                   \
  }

#define EVERYPAIR_LISTED_PRODUCTS_ENTRY                                                                            \
  extern "C" __global__ void list(const Functor functor, const ListWork work, const std::int64_t first,            \
                                  const std::int64_t end) {                                                        \
    if (const std::int64_t n = thread_number(); n < end - first) ListedProducts<Functor>{functor, work, first}(n); \
  }

#define EVERYPAIR_PRODUCT_ENTRIES(Reducer)                                                               \
  EVERYPAIR_LISTED_PRODUCTS_ENTRY                                                                        \
  extern "C" __global__ void run(const Functor functor, const TileWork work, const std::int64_t first) { \
    ProductThreads<Functor, Reducer>{functor, work, first}(thread_number());                             \
  }

#define EVERYPAIR_TENSOR_ENTRIES(Reducer)                                                          \
  EVERYPAIR_LISTED_PRODUCTS_ENTRY                                                                  \
  static_assert(kPanelOperands == kBlockThreads);                                                  \
  extern "C" __global__ void __launch_bounds__(kBlockThreads, TensorShape<Functor>::kBlocksAtOnce) \
      run(const Functor functor, const TileWork work, const std::int64_t first) {                  \
    run_tensor_tiles<Functor, Reducer>(functor, work, first);                                      \
  }

#define EVERYPAIR_EVAL_ENTRY(Reader)                                                                                \
  using Function = RowFunction<Functor, Reader>;                                                                    \
  extern "C" __global__ void run(const Functor functor, const decltype(Function::read) read, const EvalPass pass) { \
    if (const std::int64_t n = thread_number(); n < pass.count) EvaluateRow<Function>{{functor, read}, pass}(n);    \
  }

#define EVERYPAIR_TOP_ENTRY(Reader)                                                                                   \
  using Function = RowFunction<Functor, Reader>;                                                                      \
  extern "C" __global__ void run(const Functor functor, const decltype(Function::read) read, const FilterPass pass) { \
    FilterRows<Functor::Real, Function, rows_a_thread(Functor::kInputs)>({functor, read}, pass)(thread_number());     \
  }
