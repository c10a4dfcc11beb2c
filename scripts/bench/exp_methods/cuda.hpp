// What the exp benchmark needs from a GPU.
#pragma once

#include <stdexcept>
#include <vector>

namespace everypair::bench {

template <class Real>
using LaneType = Real;
inline constexpr int kTimedRows = 1 << 22;
inline constexpr const char* kLibraryName = "library (CUDA)";

template <class Real>
EVERYPAIR_FUNCTION Real library_exp(Real x) {
  return ::exp(x);
}

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class Item>
class Buffer {
 public:
  explicit Buffer(const std::vector<Item>& items) : size_(items.size()) {
    check(cudaMalloc(&data_, size_ * sizeof(Item)));
    check(cudaMemcpy(data_, items.data(), size_ * sizeof(Item), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  Item* data() { return data_; }
  std::vector<Item> read() const {
    std::vector<Item> items(size_);
    check(cudaMemcpy(items.data(), data_, size_ * sizeof(Item), cudaMemcpyDeviceToHost));
    return items;
  }

 private:
  std::size_t size_;
  Item* data_ = nullptr;
};

template <class Work>
__global__ void each(int count, Work work) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k < count) work(k);
}

// Calls work(0) to work(count - 1), and waits.
template <class Work>
void run(int count, bool /*timed*/, Work work) {
  constexpr int kThreads = 128;
  each<<<(count + kThreads - 1) / kThreads, kThreads>>>(count, work);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

}  // namespace everypair::bench
