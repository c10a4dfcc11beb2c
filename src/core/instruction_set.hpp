// Chooses among the instruction sets of a build that has several (EVERYPAIR_ARCH=any). Other builds have no choice.
#pragma once
#include <span>
#include <string_view>

namespace everypair::detail {

class Ranks;

struct InstructionSet {
  std::string_view name;     // as in EVERYPAIR_INSTRUCTIONS
  std::string_view vectors;  // equal where the arithmetic is
  std::string_view flag;     // for compiling a formula
  bool (*is_supported)();
};

// Ascending, as in scripts/cmake/instruction_sets.cmake. Empty in a build for one processor.
std::span<const InstructionSet> instruction_sets();

// The best that the processor has and EVERYPAIR_INSTRUCTIONS allows; null in a build for one processor. The first call
// settles it for the process, since kernels and packed inputs are kept.
const InstructionSet* chosen_instruction_set();

// Collective. A rank that has not yet settled its set takes the best that all ranks have.
void agree_on_instruction_set(Ranks& ranks);

}  // namespace everypair::detail
