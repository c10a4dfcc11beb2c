// Starts HDF5, and turns its error stack into one reason.
#include "everypair/io/hdf5.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace everypair::detail::hdf5 {
namespace {

// HDF5 crashes when it shuts down after a file failed to close, as on a full disk. Started here, before MPI, it hooks
// itself into neither exit nor MPI_Finalize.
[[maybe_unused]] const herr_t kStarted = [] {
  H5dont_atexit();
  unsetenv("HDF5_USE_FILE_LOCKING");  // it would override `file_access`
  H5open();
  return H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}();

herr_t keep_innermost(unsigned depth, const H5E_error2_t* error, void* reason) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(reason) = error->desc;
  return 0;
}

}  // namespace

void throw_failure() {
  std::string reason = "an HDF5 call failed";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
  // The system's own words stand amid a dump of the call's arguments.
  constexpr std::string_view kQuote = "error message = '";
  if (const std::size_t at = reason.find(kQuote); at != std::string::npos) {
    reason.erase(0, at + kQuote.size());
    reason = reason.substr(0, reason.find('\''));
  }
  throw Failure(reason);
}

Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

Handle open_file(const std::string& path) { return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access())); }

hid_t native_type(Type type) {
  switch (type) {
    case Type::u8: return H5T_NATIVE_UINT8;
    case Type::u16: return H5T_NATIVE_UINT16;
    case Type::u32: return H5T_NATIVE_UINT32;
    case Type::u64: return H5T_NATIVE_UINT64;
    case Type::i32: return H5T_NATIVE_INT32;
    case Type::i64: return H5T_NATIVE_INT64;
    case Type::f32: return H5T_NATIVE_FLOAT;
    default: return H5T_NATIVE_DOUBLE;
  }
}

std::vector<std::int64_t> extents(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> sizes(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  return {sizes.begin(), sizes.end()};
}

std::vector<std::string> members(hid_t group) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  // Asked to sort them itself, HDF5 1.10 crashes on a damaged group.
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names));
  std::ranges::sort(names);
  return names;
}

}  // namespace everypair::detail::hdf5
