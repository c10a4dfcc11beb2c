// The entry point of the CPU's kernel for slots.
#pragma once
#include "everypair/kernels/slots/pairs.hpp"

namespace everypair::detail {

void meet_slots_on_cpu(const Device& device, const SlotPass& pass);

}  // namespace everypair::detail
