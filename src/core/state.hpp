// Named arrays: the one form in which anything travels between ranks or into checkpoints and parts.
#pragma once
#include <map>
#include <string>
#include <string_view>

#include "everypair/core/array.hpp"

namespace everypair::detail {

// Names are lower-case words joined by `_`; `/` nests them.
using State = std::map<std::string, Array>;

// Throws Error where the entry is missing or, if `size` is given, has another size.
const Array& entry(const State& state, std::string_view name, std::int64_t size = -1);

template <class T>
T scalar(const State& state, const std::string& name) {
  return entry(state, name, 1).as<T>()[0];
}

inline std::string text(const State& state, const std::string& name) {
  return std::string(entry(state, name).as_text());
}

// Adds every entry of `inner` as `prefix/name`; `unnest` takes them out again.
void nest(State& outer, const std::string& prefix, const State& inner);
State unnest(const State& outer, const std::string& prefix);

// A list of texts as one array, each ended by a zero byte.
Array pack_texts(const std::vector<std::string>& texts);
std::vector<std::string> unpack_texts(const Array& packed);

// 64-bit XXH3.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed = 0);
std::uint64_t checksum(const Array& array);
std::uint64_t checksum(const State& state);

}  // namespace everypair::detail
