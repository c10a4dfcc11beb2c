// Throws Error with a formatted message. Kept apart from error.hpp so that users of the library need no fmt.
#pragma once
#include <fmt/format.h>

#include <utility>

#include "everypair/core/error.hpp"

namespace everypair::detail {

// The user's input or usage is at fault.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(fmt::format(message, std::forward<Values>(values)...));
}

// Anything else: a full disk, a missing compiler.
template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(fmt::format(message, std::forward<Values>(values)...), Error::Cause::failure);
}

}  // namespace everypair::detail
