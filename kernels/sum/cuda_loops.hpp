// Launches the CUDA tiles of a functor that is compiled with the program.
#pragma once
#include "everypair/kernels/sum/cuda_tiles.hpp"
#include "everypair/kernels/sum/portable_tiles.hpp"

namespace everypair::detail {

struct CudaLoops : PortableLoops {
  static constexpr const char* kName = "sum-cuda";

  // A block is a tile of a range, not a team. Every team kernel begins with a loop that may spin on a lock, after which
  // the compiler no longer trusts a warp to stay together, and cuts the inner loop at its shuffles.
  template <class Functor, template <class> class Reducer>
  struct Tiles {
    static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
      using Body = CudaTiles<Functor, Reducer>;
      work.device->for_each_block<Kokkos::LaunchBounds<Body::kThreads, Body::kBlocksAtOnce>>(
          "sum::cuda_tiles", static_cast<int>(end - first), Body::kThreads,
          Body{work.copy_of_functor<Functor>(), work, first});
    }
  };
};

}  // namespace everypair::detail
