// Tells .npy, .npz, HDF5 and text apart by their first bytes, and opens a caller's arrays.
#include <filesystem>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/signatures.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kHdf5Magic = "\x89HDF\r\n\x1a\n";

class MemoryArray final : public ArrayFile {
 public:
  explicit MemoryArray(const Input& given) : given_(given.fields) {
    name = given.name;
    rows = given.rows;
    is_shared = true;
    for (const MemoryField& field : given_) {
      if (field.items == 0) refuse("{}: the rows are empty", name);
      fields.push_back({field.name, field.element, field.items});
    }
  }

  Values values(int field, std::int64_t first, std::int64_t /*count*/) override {
    const MemoryField& given = given_[field];
    if (given.place != Place::host) throw std::logic_error("the host cannot read an array on the device");
    return {given.element, given.data + first * given.row_step, given.row_step, given.item_step};
  }

  bool is_mapped() const override { return true; }

 private:
  std::vector<MemoryField> given_;
};

// The place of the colon in `file.h5:/path` or `file.npz:name`, or npos. The file may be a pipe.
std::size_t find_inner_path(const std::string& path) {
  std::error_code ignored;
  const auto is_input = [&](const std::string& file) {
    return std::filesystem::is_regular_file(file, ignored) || std::filesystem::is_fifo(file, ignored);
  };
  if (std::filesystem::exists(path, ignored)) return std::string::npos;
  std::size_t colon = path.find(':');
  while (colon != std::string::npos && !is_input(path.substr(0, colon))) {
    colon = path.find(':', colon + 1);
  }
  return colon;
}

// A zip archive starts with the name of its first member.
bool is_npz(const ByteStream& stream) {
  return stream.starts_with("PK\x03\x04") &&
         (stream.name().ends_with(".npz") || stream.head().find(".npy") != std::string::npos);
}

}  // namespace

OpenedInput open_input(const Input& given, bool wants_field, const Warn& warn) {
  if (given.vectors) refuse("{}: only a search takes bit vectors", given.name);
  if (given.reopen) return given.reopen();
  if (!given.is_file()) return {std::make_unique<MemoryArray>(given)};
  const std::string& path = given.name;
  const std::size_t colon = find_inner_path(path);
  const bool has_inner_path = colon != std::string::npos;
  const std::string file = path.substr(0, colon);
  const std::string inner_path = has_inner_path ? path.substr(colon + 1) : "";

  ByteStream stream = ByteStream::open(file, warn);
  if (is_npz(stream)) return {open_npz(stream.read_all(), stream.name(), inner_path, wants_field)};
  if (stream.starts_with(kNpyMagic) && !has_inner_path) {
    OpenedInput input{open_npy(stream.read_all(), stream.name())};
    input.array->is_shared = stream.is_plain_file();
    return input;
  }
  // An HDF5 file may start with a block of its user's.
  const bool is_named_hdf5 =
      file.ends_with(".h5") || file.ends_with(".hdf5") || (has_inner_path && !file.ends_with(".npz"));
  if (stream.starts_with(kHdf5Magic) || is_named_hdf5) {
    if (!stream.is_plain_file()) {
      refuse("{}: HDF5 cannot be read from a pipe or through gzip and the like; save it as a plain file",
             stream.name());
    }
    return {open_hdf5(file, inner_path, wants_field)};
  }
  if (file.ends_with(".npy")) refuse("{}: this does not start as a .npy file does", file);
  if (file.ends_with(".npz")) refuse("{}: this does not start as a .npz file does", file);
  refuse_foreign_format(stream);
  return {nullptr, std::move(stream)};
}

}  // namespace everypair::detail
