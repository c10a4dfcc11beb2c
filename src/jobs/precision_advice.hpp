// Ends a message about a result that is not finite.
#pragma once
#include <string_view>

namespace everypair::detail {

inline std::string_view precision_advice(bool single) {
  return single ? "; if single precision is too narrow for it, pass --precision double" : "";
}

}  // namespace everypair::detail
