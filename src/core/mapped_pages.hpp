// Passes over an array that may lie in a mapped file, without leaving its pages in the process's memory.
#pragma once
#include <functional>

#include "everypair/core/array.hpp"

namespace everypair::detail {

// Calls `action(first, values)` for a mebibyte at a time of the elements from `first` to `end`. Where the array
// `is_mapped`, read-only and from a file, its pages go back to the system's cache afterwards.
void pass_over(const Array& array, bool is_mapped, std::int64_t first, std::int64_t end,
               const std::function<void(std::int64_t, const Array&)>& action);

}  // namespace everypair::detail
