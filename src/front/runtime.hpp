// Kokkos's lifetime and the hardware that it runs on, without Kokkos's headers.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace everypair {
struct Context;
class Workspace;
}  // namespace everypair

namespace everypair::detail {

struct Gpu {
  std::string name;      // empty on a CPU
  std::uint64_t id = 0;  // equal only for the same card
  std::int64_t free_bytes = 0;
};

class Runtime {
 public:
  Runtime(int threads, const std::vector<std::string>& kokkos_flags);
  ~Runtime();

  const Context& context() const { return *context_; }
  int threads() const { return threads_; }
  Gpu gpu() const;

  // From now on, a job takes the memory that earlier ones have finished with.
  void reuse_memory();

 private:
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Context> context_;
  int threads_;
};

// The cores that this process may run on, even after OpenMP has bound its first thread to one of them.
int usable_cores();

}  // namespace everypair::detail
