// Access to named arrays, and their checksums.
#include "everypair/core/state.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "everypair/core/fail.hpp"

namespace everypair::detail {

const Array& entry(const State& state, std::string_view name, std::int64_t size) {
  const auto found = state.find(std::string(name));
  if (found == state.end()) refuse("the saved state lacks '{}'", name);
  if (size >= 0 && found->second.size() != size) {
    refuse("the saved state holds {} values of '{}', not {}", found->second.size(), name, size);
  }
  return found->second;
}

void nest(State& outer, const std::string& prefix, const State& inner) {
  for (const auto& [name, array] : inner) outer[fmt::format("{}/{}", prefix, name)] = array;
}

State unnest(const State& outer, const std::string& prefix) {
  State inner;
  for (const auto& [name, array] : outer) {
    if (name.starts_with(prefix + '/')) inner[name.substr(prefix.size() + 1)] = array;
  }
  return inner;
}

Array pack_texts(const std::vector<std::string>& texts) {
  std::string packed;
  for (const std::string& one : texts) packed.append(one).push_back('\0');
  return Array::text(packed);
}

std::vector<std::string> unpack_texts(const Array& packed) {
  std::vector<std::string> texts;
  const std::string_view all = packed.as_text();
  for (std::size_t start = 0, end = 0; (end = all.find('\0', start)) != std::string_view::npos; start = end + 1) {
    texts.emplace_back(all.substr(start, end - start));
  }
  return texts;
}

std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum(const Array& array) { return checksum(array.bytes(), static_cast<std::uint64_t>(array.type())); }

std::uint64_t checksum(const State& state) {
  std::uint64_t sum = 0;
  for (const auto& [name, array] : state) sum = checksum(std::as_bytes(std::span(name)), sum ^ checksum(array));
  return sum;
}

}  // namespace everypair::detail
