// A State as a plain file: a signature, the number of arrays and their checksum, and then each array's type, size,
// name and elements. Numbers are in the machine's byte order.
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
  const auto put = [&](auto values) { staged.file().append(std::as_bytes(values)); };
  const StateHead head{state.size(), checksum(state)};
  put(std::span(kPlainSignature));
  put(std::span(&head, 1));
  for (const auto& [name, array] : state) {
    const ArrayHead form{static_cast<std::uint64_t>(array.type()), static_cast<std::uint64_t>(array.size()),
                         name.size()};
    put(std::span(&form, 1));
    put(std::span(name));
    put(array.bytes());
  }
  staged.publish();
}

State read_plain_state(const std::string& path) {
  const File file(path, O_RDONLY, path);
  const std::uint64_t file_bytes = std::filesystem::file_size(path);
  std::int64_t offset = 0;
  const auto take = [&](auto values) {
    const auto size = static_cast<std::int64_t>(values.size_bytes());
    return file.read_at(std::exchange(offset, offset + size), std::as_writable_bytes(values));
  };
  const auto require = [&](bool is_sound) {
    if (!is_sound) refuse("the checkpoint {} is damaged or truncated; remove it to start again", path);
  };
  std::string signature(kPlainSignature.size(), ' ');
  if (!take(std::span(signature)) || signature != kPlainSignature) {
    refuse("{} is not a checkpoint that this version of the library wrote; name another", path);
  }
  StateHead head;
  require(take(std::span(&head, 1)));
  State state;
  for (std::uint64_t n = 0; n < head.arrays; ++n) {
    ArrayHead form;
    require(take(std::span(&form, 1)) && form.type <= static_cast<std::uint64_t>(Type::f64));
    const auto type = static_cast<Type>(form.type);
    require(form.size <= file_bytes / size_of(type) && form.name_size <= file_bytes);
    std::string name(form.name_size, ' ');
    const Array array(type, static_cast<std::int64_t>(form.size));
    require(take(std::span(name)) && take(array.bytes()));
    state[name] = array;
  }
  require(checksum(state) == head.checksum);
  return state;
}

}  // namespace

StateFormat plain_state_format() { return {read_plain_state, write_plain_state}; }

}  // namespace everypair::detail
