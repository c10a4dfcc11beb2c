// What the exp benchmark needs from a CPU.
#pragma once

#include <sleef.h>

#include <vector>

namespace everypair::bench {

template <class Real>
using LaneType = Lanes<Real>;
inline constexpr int kTimedRows = 1 << 11;
inline constexpr const char* kLibraryName = "library (SLEEF)";

#if defined(EVERYPAIR_AVX512)
inline Lanes<float> library_exp(Lanes<float> x) { return Lanes<float>(Sleef_expf16_u10avx512f(x.vector)); }
inline Lanes<double> library_exp(Lanes<double> x) { return Lanes<double>(Sleef_expd8_u10avx512f(x.vector)); }
#elif defined(EVERYPAIR_AVX2)
inline Lanes<float> library_exp(Lanes<float> x) { return Lanes<float>(Sleef_expf8_u10avx2(x.vector)); }
inline Lanes<double> library_exp(Lanes<double> x) { return Lanes<double>(Sleef_expd4_u10avx2(x.vector)); }
#else
inline Lanes<float> library_exp(Lanes<float> x) { return Lanes<float>(Sleef_expf4_u10(x.vector)); }
inline Lanes<double> library_exp(Lanes<double> x) { return Lanes<double>(Sleef_expd2_u10(x.vector)); }
#endif

template <class Item>
class Buffer {
 public:
  explicit Buffer(std::vector<Item> items) : items_(std::move(items)) {}
  Item* data() { return items_.data(); }
  std::vector<Item> read() const { return items_; }

 private:
  std::vector<Item> items_;
};

// Calls work(0) to work(count - 1), and waits. Timed work has one core.
template <class Work>
void run(int count, bool timed, Work work) {
#pragma omp parallel for schedule(dynamic) if (!timed)
  for (int k = 0; k < count; ++k) work(k);
}

}  // namespace everypair::bench
