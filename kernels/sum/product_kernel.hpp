// Compiles a functor for products into the portable loops. A CPU interprets such a formula instead.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/kernels/sum/make_kernel.hpp"
#include "everypair/kernels/sum/product_threads.hpp"

namespace everypair::detail {

struct ProductLoops {
  static constexpr const char* kName = "sum-products";
  static constexpr bool kLaunches = true;
  template <class Real>
  static constexpr TermLayout kLayout = kPacketLayout<Real>;

  template <class Functor, template <class> class Reducer>
  struct Tiles {
    static void run(const TileWork& work, std::int64_t first, std::int64_t end) {
      work.device->for_each("sum::products", (end - first) * 2 * work.side,
                            ProductThreads<Functor, Reducer>{work.copy_of_functor<Functor>(), work, first});
    }
  };

  template <class Functor>
  static void list(const ListWork& work, std::int64_t first, std::int64_t end) {
    work.device->for_each("sum::listed_products", end - first,
                          ListedProducts<Functor>{work.copy_of_functor<Functor>(), work, first});
  }
};

template <class Functor, Loops kLoops>
SumKernel make_product_kernel() {
  return make_sum_kernel<Functor, kLoops, ProductLoops>();
}

}  // namespace everypair::detail
