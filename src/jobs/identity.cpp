// Checksums of a job's inputs and options, and a name for the arithmetic of this build on this processor.
#include "everypair/jobs/identity.hpp"

#include <fmt/format.h>
#include <sleef.h>

#include "everypair/core/instruction_set.hpp"
#include "everypair/jobs/download.hpp"
#include "everypair/jobs/top.hpp"

namespace everypair::detail {
namespace {

// Raise this with any change that alters a bit of a floating-point result: exp, the order within a tile, the way a
// formula is simplified. Contraction is off, so the compiler and its version have no say.
constexpr int kArithmeticRevision = 4;

#if defined(KOKKOS_ENABLE_CUDA)

std::string hardware_of(const ExecutionSpace& space) {
  return fmt::format("sm_{}{}", space.cuda_device_prop().major, space.cuda_device_prop().minor);
}

#else

// Makers' estimates of reciprocals and inverse roots differ.
const char* processor_maker() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") ? "AMD" : "Intel";
#else
  return "other";
#endif
}

std::string hardware_of(const ExecutionSpace& /*space*/) {
  return fmt::format("{} on {}, SLEEF {}", vector_instructions(), processor_maker(), sleef_version());
}

#endif

}  // namespace

JobRecord record_of(const Context& context, Job& job, Ranks& ranks) {
  const State checksums = ranks.from_root([&] {
    State sums;
    for (const auto& [name, array] : job.identity()) {
      sums[name] = Array::scalar(checksum(device_of(context).download(array)));
    }
    return sums;
  });
  JobRecord record;
  for (const auto& [name, sum] : checksums) record.identity[name] = sum.as<std::uint64_t>()[0];
  if (job.is_exact()) return record;
  record.build =
      fmt::format("revision {}, {}, {}", kArithmeticRevision, ExecutionSpace::name(), hardware_of(context.space));
  return record;
}

Array checksum_of_result(const Context& context, Job& job) {
  complete({.space = context.space, .workspace = context.workspace}, job);
  std::uint64_t sum = 0;
  for (const Array& column : download(context, job.fold().result()).columns) sum = checksum(column.bytes(), sum);
  return Array::scalar(sum);
}

RowWork with_identity(const Context& context, RowWork work) {
  constexpr std::int64_t kSampledCandidates = 1 << 16;
  if (context.checkpoint.empty() || work.rows <= 0) return work;
  work.identity["candidates"] = Array::scalar(work.rows);
  if (work.columns.empty()) {
    RowWork few = work;
    few.rows = std::min(work.rows, kSampledCandidates);
    work.identity["scorer"] = checksum_of_result(context, *make_top_job(context, few, {.k = few.rows}));
    return work;
  }
  const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), const_cast<void*>(work.columns.front()));
  const Array span(work.real(), (work.rows - 1) * work.stride + 1, borrowed, Place::device);
  work.identity["input"] = contiguous_column(context, {span, {work.rows, 1}, {work.stride, 0}}, work.real());
  return work;
}

std::string vector_instructions() {
  if (const InstructionSet* const set = chosen_instruction_set()) return std::string(set->vectors);
#if defined(__AVX512F__)
  return "AVX-512";
#elif defined(__AVX2__)
  return "AVX2";
#elif defined(__ARM_NEON)
  return "NEON";
#else
  return "none";
#endif
}

std::string sleef_version() {
  return fmt::format("{}.{}.{}", SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL);
}

}  // namespace everypair::detail
