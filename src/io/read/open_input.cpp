// Tells .npy, HDF5 and text apart by their first bytes.
#include <filesystem>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/growing_array.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kHdf5Magic = "\x89HDF\r\n\x1a\n";

// The place of the colon in `file.h5:/path`, or npos.
std::size_t find_inner_path(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return std::string::npos;
  std::size_t colon = path.find(':');
  while (colon != std::string::npos && !std::filesystem::is_regular_file(path.substr(0, colon), ignored)) {
    colon = path.find(':', colon + 1);
  }
  return colon;
}

Array drain(ByteStream& stream) {
  constexpr std::size_t kSpillBytes = std::size_t{1} << 26;
  GrowingArray bytes(kSpillBytes);
  std::vector<char> block(std::size_t{1} << 16);
  while (const std::size_t size = stream.read(block.data(), block.size())) {
    bytes.append(std::as_bytes(std::span(block).first(size)));
  }
  return bytes.finish(Type::u8);
}

}  // namespace

OpenedInput open_input(const std::string& path, bool wants_field) {
  const std::size_t colon = find_inner_path(path);
  if (colon != std::string::npos) return {open_hdf5(path.substr(0, colon), path.substr(colon + 1), wants_field)};

  ByteStream stream(path);
  if (stream.starts_with(kNpyMagic)) {
    OpenedInput input{open_npy(stream.is_plain_file() ? map_file(path) : drain(stream), stream.name())};
    input.array->is_shared = stream.is_plain_file();
    return input;
  }
  // An HDF5 file may start with a block of its user's.
  if (stream.starts_with(kHdf5Magic) || path.ends_with(".h5") || path.ends_with(".hdf5")) {
    if (!stream.is_plain_file()) refuse("{}: HDF5 cannot be read from a pipe or through gzip", stream.name());
    return {open_hdf5(path, "", wants_field)};
  }
  if (stream.starts_with("PK\x03\x04")) {
    refuse("{}: this is a zip archive, as .npz and .xlsx are; save one array as .npy, or a sheet as CSV",
           stream.name());
  }
  if (path.ends_with(".npy")) refuse("{}: this does not start as a .npy file does", path);
  return {nullptr, std::move(stream)};
}

}  // namespace everypair::detail
