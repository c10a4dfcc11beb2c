// Compiles a pair functor into the tuned loops of this build. On a CPU it needs no Kokkos.
#pragma once
#include "everypair/kernels/sum/receiver.hpp"
#include "everypair/kernels/sum/scaled_exp.hpp"

#if EVERYPAIR_HAS_LANES
#include "everypair/kernels/sum/vector_tiles.hpp"
#define EVERYPAIR_TUNED_LOOPS VectorLoops
#elif defined(__CUDACC__)
#include "everypair/kernels/sum/cuda_loops.hpp"
#define EVERYPAIR_TUNED_LOOPS CudaLoops
#else
#include "everypair/kernels/sum/portable_tiles.hpp"
#define EVERYPAIR_TUNED_LOOPS PortableLoops
#endif

namespace everypair::detail {

template <class Functor, Loops kLoops = Loops::all, class Family = EVERYPAIR_TUNED_LOOPS>
SumKernel make_sum_kernel() {
  using Real = typename Functor::Real;
  static_assert(std::is_trivially_copyable_v<Functor>, "a pair functor is copied as bytes");
  static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>, "sums are of floats or doubles");
  static_assert(alignof(Functor) <= 64 && Functor::kRowTerms > 0 && Functor::kColumnTerms > 0);
  SumKernel kernel;
  kernel.name = Family::kName;
  kernel.real_bytes = sizeof(Real);
  kernel.functor_bytes = sizeof(Functor);
  kernel.row_terms = Functor::kRowTerms;
  kernel.column_terms = Functor::kColumnTerms;
  kernel.channels = Functor::kChannels;
  kernel.gives_columns = kGivesColumns<Functor>;
  kernel.launches = Family::kLaunches;
  kernel.layout = Family::template kLayout<Real>;
  if constexpr (kLoops != Loops::others) kernel.sum_tiles = &Family::template Tiles<Functor, SumReducer>::run;
  if constexpr (kLoops != Loops::sum) kernel.other_tiles = &Family::template Tiles<Functor, MaxReducer>::run;
  kernel.list = &Family::template list<Functor>;
  return kernel;
}

// For a functor that leaves out the far pairs itself, so that a spatial plan may too.
template <class Functor, Loops kLoops, class Family = EVERYPAIR_TUNED_LOOPS>
SumKernel make_cutoff_kernel() {
  static_assert(kLoops != Loops::all);
  SumKernel kernel = make_sum_kernel<Functor, kLoops, Family>();
  if constexpr (kLoops == Loops::sum) kernel.near = &Family::template near<Functor, SumReducer>;
  if constexpr (kLoops == Loops::others) kernel.near = &Family::template near<Functor, MaxReducer>;
  return kernel;
}

}  // namespace everypair::detail

#undef EVERYPAIR_TUNED_LOOPS
