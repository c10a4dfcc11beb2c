// The search for each row's nearest neighbours in an area.
#pragma once
#include "everypair/kernels/bits/cuda/scanner.hpp"
#include "everypair/kernels/bits/targets.hpp"

namespace everypair::detail::tensor {

class NeighbourSearch {
 public:
  NeighbourSearch(const Scanner& scanner, std::int64_t k);

  std::int64_t bytes() const;
  void allocate();
  void search(const Area& area, const NeighbourLists& lists) const;

 private:
  void search_whole_rows(const Area& area, const NeighbourLists& lists) const;
  void search_with_pools(const Area& area, const NeighbourLists& lists) const;

  const Scanner& scanner_;
  std::int64_t k_;
  std::int64_t growth_;    // of the columns that a row has met, from one launch to the next
  std::int64_t capacity_;  // of a pool
  std::int64_t pools_;
  DeviceArray<NeighbourKey> keys_;
  DeviceArray<NeighbourKey> bounds_;
  DeviceArray<std::uint32_t> counts_;
  DeviceArray<std::uint32_t> rounds_;
  Kokkos::View<std::uint32_t, Kokkos::CudaHostPinnedSpace> overflows_;
};

}  // namespace everypair::detail::tensor
