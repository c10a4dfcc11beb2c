// Checksums of a job's inputs and options, and a name for the arithmetic of this build on this processor.
#include "everypair/cli/job_record.hpp"

#include <fmt/format.h>

#include "everypair/cli/build_info.hpp"

namespace everypair::detail {
namespace {

// Raise this with any change that alters a bit of a floating-point result: exp, the order within a tile, the way a
// formula is simplified. Contraction is off, so the compiler and its version have no say.
constexpr int kArithmeticRevision = 2;

// Makers' estimates of reciprocals and inverse roots differ.
const char* processor_maker() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") ? "AMD" : "Intel";
#else
  return "other";
#endif
}

std::string arithmetic(const Gpu& gpu) {
  const BuildInfo build = build_info();
  if (!gpu.name.empty()) return fmt::format("revision {}, {}, {}", kArithmeticRevision, build.backend, gpu.kind);
  return fmt::format("revision {}, {}, {} on {}, SLEEF {}", kArithmeticRevision, build.backend,
                     build.vector_instructions, processor_maker(), build.sleef);
}

}  // namespace

JobRecord record_of(Run& run, const Task& task, Job& job) {
  const State checksums = run.ranks().from_root([&] {
    State sums{{"labels", Array::scalar(checksum(task.presentation.save()))}};
    for (const auto& [name, array] : job.identity()) sums[name] = Array::scalar(checksum(array));
    return sums;
  });
  JobRecord record{.command = run.line().command->name};
  for (const auto& [name, sum] : checksums) record.identity[name] = sum.as<std::uint64_t>()[0];
  if (!job.is_exact()) record.build = arithmetic(run.runtime().gpu());
  return record;
}

}  // namespace everypair::detail
