// A State as a plain file: a signature, the number of arrays and their checksum, and then each array's type, size,
// name and elements. Numbers are in the machine's byte order.
#include "everypair/files/plain_state.hpp"

#include <fcntl.h>

#include "everypair/core/fail.hpp"
#include "everypair/files/checkpoint.hpp"
#include "everypair/files/staged_file.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kPlainSignature = "everypair state 1\n";

struct StateHead {
  std::uint64_t arrays = 0;
  std::uint64_t checksum = 0;
};

struct ArrayHead {
  std::uint64_t type = 0;
  std::uint64_t size = 0;
  std::uint64_t name_size = 0;
};

void write_plain_state(const std::string& path, const State& state) {
  StagedFile staged(path);
  staged.file().append(std::as_bytes(std::span(kPlainSignature)));
  write_state_at(staged.file(), std::ssize(kPlainSignature), state);
  staged.publish();
}

State read_plain_state(const std::string& path) {
  const File file(path, O_RDONLY, path);
  std::string signature(kPlainSignature.size(), ' ');
  if (!file.read_at(0, std::as_writable_bytes(std::span(signature))) || signature != kPlainSignature) {
    refuse("{} is not a checkpoint that this version of the library wrote; name another", path);
  }
  std::optional<State> state =
      read_state_at(file, std::ssize(signature), static_cast<std::int64_t>(std::filesystem::file_size(path)));
  if (!state) refuse("the checkpoint {} is damaged or truncated; remove it to start again", path);
  return std::move(*state);
}

}  // namespace

std::int64_t write_state_at(const File& file, std::int64_t offset, const State& state) {
  const auto put = [&](auto values) {
    file.write_at(std::exchange(offset, offset + static_cast<std::int64_t>(values.size_bytes())),
                  std::as_bytes(values));
  };
  const StateHead head{state.size(), checksum(state)};
  put(std::span(&head, 1));
  for (const auto& [name, array] : state) {
    const ArrayHead form{static_cast<std::uint64_t>(array.type()), static_cast<std::uint64_t>(array.size()),
                         name.size()};
    put(std::span(&form, 1));
    put(std::span(name));
    put(array.bytes());
  }
  return offset;
}

std::optional<State> read_state_at(const File& file, std::int64_t offset, std::int64_t end) {
  if (offset < 0 || offset > end) return std::nullopt;
  const auto most_bytes = static_cast<std::uint64_t>(end - offset);
  const auto take = [&](auto values) {
    const auto size = static_cast<std::int64_t>(values.size_bytes());
    return file.read_at(std::exchange(offset, offset + size), std::as_writable_bytes(values));
  };
  StateHead head;
  if (!take(std::span(&head, 1))) return std::nullopt;
  State state;
  for (std::uint64_t n = 0; n < head.arrays; ++n) {
    ArrayHead form;
    if (!take(std::span(&form, 1)) || form.type > static_cast<std::uint64_t>(Type::f64)) return std::nullopt;
    const auto type = static_cast<Type>(form.type);
    if (form.size > most_bytes / size_of(type) || form.name_size > most_bytes) return std::nullopt;
    std::string name(form.name_size, ' ');
    const Array array(type, static_cast<std::int64_t>(form.size));
    if (!take(std::span(name)) || !take(array.bytes())) return std::nullopt;
    state[name] = array;
  }
  if (checksum(state) != head.checksum) return std::nullopt;
  return state;
}

StateFormat plain_state_format() { return {read_plain_state, write_plain_state}; }

}  // namespace everypair::detail
