// Spreads a pass over a long column across plain threads, for the code that runs before Kokkos does.
#pragma once
#include <algorithm>
#include <cstdint>
#include <future>
#include <utility>
#include <vector>

namespace everypair::detail {

// While it lasts, this thread's passes may use so many threads; else they use one.
class PassThreads {
 public:
  explicit PassThreads(int threads) : before_(std::exchange(allowed_, threads)) {}
  PassThreads(const PassThreads&) = delete;
  PassThreads& operator=(const PassThreads&) = delete;
  ~PassThreads() { allowed_ = before_; }

  static int allowed() { return allowed_; }

 private:
  static inline thread_local int allowed_ = 1;
  int before_;
};

// Returns what `pass(first, end)` gives for each of a few runs that make up the rows, or throws what the first did.
template <class Pass>
auto map_row_runs(std::int64_t rows, const Pass& pass) {
  constexpr std::int64_t kLeastRun = 1 << 16;
  constexpr int kMostRuns = 8;  // memory is then the limit
  const std::int64_t runs =
      std::clamp<std::int64_t>(rows / kLeastRun, 1, std::clamp(PassThreads::allowed(), 1, kMostRuns));
  using Value = decltype(pass(rows, rows));
  std::vector<std::future<Value>> others;
  for (std::int64_t run = 1; run < runs; ++run) {
    others.push_back(std::async(std::cref(pass), rows * run / runs, rows * (run + 1) / runs));
  }
  std::vector<Value> values{pass(0, rows / runs)};
  for (std::future<Value>& other : others) values.push_back(other.get());
  return values;
}

template <class Pass>
void for_row_runs(std::int64_t rows, const Pass& pass) {
  map_row_runs(rows, [&](std::int64_t first, std::int64_t end) {
    pass(first, end);
    return 0;
  });
}

}  // namespace everypair::detail
