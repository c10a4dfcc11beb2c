// Chooses the bit engine of this build.
#include "everypair/kernels/bits/engine.hpp"

#include "everypair/kernels/bits/portable.hpp"

namespace everypair::detail {

std::unique_ptr<BitEngine> make_tuned_engine(const EngineSetup& setup) {
  return std::make_unique<PortableBitEngine>(setup);
}

}  // namespace everypair::detail
