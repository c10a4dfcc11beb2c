// Asks the processor and the environment for the best instruction set.
#include "everypair/core/instruction_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "everypair/core/fail.hpp"
#include "everypair/core/ranks.hpp"

namespace everypair::detail {
namespace {

std::size_t best_allowed_set() {
  const std::span<const InstructionSet> sets = instruction_sets();
  std::size_t best = sets.size() - 1;
  if (const char* const limit = std::getenv("EVERYPAIR_INSTRUCTIONS"); limit != nullptr && *limit != '\0') {
    best = std::ranges::find(sets, std::string_view(limit), &InstructionSet::name) - sets.begin();
    if (best == sets.size()) {
      std::string names;
      for (const InstructionSet& set : sets) names += fmt::format("{}{}", names.empty() ? "" : ", ", set.name);
      refuse("EVERYPAIR_INSTRUCTIONS is one of {}, not '{}'", names, limit);
    }
  }
  while (!sets[best].is_supported()) --best;
  return best;
}

const InstructionSet* settle_instruction_set(std::size_t highest) {
  static const InstructionSet* const chosen = &instruction_sets()[std::min(best_allowed_set(), highest)];
  return chosen;
}

}  // namespace

std::span<const InstructionSet> instruction_sets() {
#ifdef EVERYPAIR_DISPATCH
  static constexpr InstructionSet kSets[] = {
      {"baseline", "none", "-march=x86-64", [] { return true; }},
      {"avx2", "AVX2", "-march=x86-64-v3", [] { return __builtin_cpu_supports("x86-64-v3") != 0; }},
      {"avx512", "AVX-512", "-march=x86-64-v4", [] { return __builtin_cpu_supports("x86-64-v4") != 0; }},
      {"avx512_vpopcnt", "AVX-512", "-march=x86-64-v4", [] {
         return __builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vpopcntdq") &&
                __builtin_cpu_supports("avx512vnni");
       }}};
  __builtin_cpu_init();
  return kSets;
#else
  return {};
#endif
}

const InstructionSet* chosen_instruction_set() {
  return instruction_sets().empty() ? nullptr : settle_instruction_set(std::numeric_limits<std::size_t>::max());
}

void agree_on_instruction_set(Ranks& ranks) {
  if (instruction_sets().empty()) return;
  std::size_t best = 0;
  ranks.agree([&] { best = best_allowed_set(); });
  settle_instruction_set(std::ranges::min(ranks.gather(best)));
}

}  // namespace everypair::detail
