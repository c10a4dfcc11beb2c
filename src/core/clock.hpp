// Elapsed time.
#pragma once
#include <chrono>

namespace everypair::detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // The seconds so far; then starts again.
  double lap() {
    const double so_far = seconds();
    start_ = Clock::now();
    return so_far;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace everypair::detail
