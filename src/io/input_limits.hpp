// The largest inputs that the readers take. docs/inputs.md lists the same.
#pragma once
#include <cstdint>

namespace everypair::detail {

inline constexpr std::int64_t kMaxInputRows = std::int64_t{1} << 40;
inline constexpr std::int64_t kMaxInputColumns = std::int64_t{1} << 16;
inline constexpr std::int64_t kMaxInputWidth = std::int64_t{1} << 26;  // bits of a vector, or sites of an alignment
inline constexpr std::int64_t kMaxLineBytes = std::int64_t{1} << 26;
inline constexpr std::int64_t kMaxCellLines = 100;  // that one quoted cell may span
inline constexpr std::int64_t kMaxNpyHeaderBytes = std::int64_t{1} << 22;

}  // namespace everypair::detail
