// HDF5 calls with the settings that every file of ours shares.
#include "everypair/io/write/hdf5_items.hpp"

#include <algorithm>

namespace everypair::detail::hdf5 {
namespace {

// Keeps each transfer well within the `int` that MPI counts in.
constexpr std::int64_t kMostElements = 1 << 24;

Handle write_access() {
  Handle access = file_access();
  // 1.8's format is the oldest with checksums on its structure, and the last that does not mark a file as open, which
  // would lock out the run that follows a killed one.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  check(H5Pset_alignment(access, 1 << 20, 4096));
  check(H5Pset_sieve_buf_size(access, 0));
  return access;
}

Handle timeless(hid_t property_class) {
  Handle properties(H5Pcreate(property_class));
  check(H5Pset_obj_track_times(properties, false));
  return properties;
}

Handle space_of(const std::vector<std::int64_t>& extents) {
  const std::vector<hsize_t> sizes(extents.begin(), extents.end());
  return Handle(sizes.empty() ? H5Screate(H5S_SCALAR)
                              : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

void put_attribute(hid_t object, const std::string& name, hid_t type, std::int64_t count, const void* data) {
  const Handle space = count == 1 ? space_of({}) : space_of({count});
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, data));
}

// Cuts a run of elements into slabs that are each contiguous in the file: the rest of a row, or whole rows.
template <class Transfer>
void for_each_slab(hid_t dataset, std::int64_t first, std::int64_t count, Transfer transfer) {
  const std::vector<std::int64_t> whole = extents(dataset);
  const Handle in_file(H5Dget_space(dataset));
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t place = first + done;
    const std::int64_t most = std::min(count - done, kMostElements);
    std::vector<std::int64_t> start{place};
    std::vector<std::int64_t> size{most};
    if (whole.size() == 2) {
      const std::int64_t width = whole[1];
      start = {place / width, place % width};
      size = {1, std::min(most, width - start[1])};
      if (size[1] == width) size[0] = most / width;
    }
    const std::vector<hsize_t> corner(start.begin(), start.end());
    const std::vector<hsize_t> sides(size.begin(), size.end());
    check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner.data(), nullptr, sides.data(), nullptr));
    transfer(space_of(size), in_file, done);
    done += size.size() == 2 ? size[0] * size[1] : size[0];
  }
}

}  // namespace

Handle create_file(const std::string& path) {
  const Handle creation = timeless(H5P_FILE_CREATE);
  // Readers then list the datasets in the order of the text's columns.
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, write_access()));
  write_attribute(file, "format_version", Array::scalar(kFormatVersion));
  return file;
}

Handle open_to_write(const std::string& path, const Ranks& ranks) {
  const Handle access = write_access();
  if (ranks.size() > 1) {
    check(H5Pset_fapl_mpio(access, *static_cast<const MPI_Comm*>(ranks.communicator()), MPI_INFO_NULL));
  }
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
}

Handle create_group(hid_t parent, const std::string& name) {
  return Handle(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT));
}

Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const std::vector<std::int64_t>& extents) {
  const Handle creation = timeless(H5P_DATASET_CREATE);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const Handle link(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  return Handle(H5Dcreate2(parent, name.c_str(), type, space_of(extents), link, creation, H5P_DEFAULT));
}

Handle string_type(std::size_t bytes) {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, bytes));
  check(H5Tset_strpad(type, H5T_STR_NULLPAD));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void write_elements(hid_t dataset, hid_t type, std::int64_t first, std::int64_t count, const void* data) {
  for_each_slab(dataset, first, count, [&](hid_t in_memory, hid_t in_file, std::int64_t done) {
    const std::byte* from = static_cast<const std::byte*>(data) + done * H5Tget_size(type);
    check(H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, from));
  });
}

void read_elements(hid_t dataset, std::int64_t first, const Array& into) {
  for_each_slab(dataset, first, into.size(), [&](hid_t in_memory, hid_t in_file, std::int64_t done) {
    std::byte* to = into.bytes().data() + done * size_of(into.type());
    check(H5Dread(dataset, native_type(into.type()), in_memory, in_file, H5P_DEFAULT, to));
  });
}

void write_array(hid_t parent, const std::string& name, const Array& array) {
  const hid_t type = native_type(array.type());
  Handle dataset = create_dataset(parent, name, type, {array.size()});
  write_elements(dataset, type, 0, array.size(), array.bytes().data());
  dataset.close();
}

std::optional<Type> element_type(hid_t dataset) {
  const Handle stored(H5Dget_type(dataset));
  for (const Type type : {Type::u8, Type::u16, Type::u32, Type::u64, Type::i32, Type::i64, Type::f32, Type::f64}) {
    if (check(H5Tequal(stored, native_type(type))) > 0) return type;
  }
  return std::nullopt;
}

void write_attribute(hid_t object, const std::string& name, const Array& numbers) {
  put_attribute(object, name, native_type(numbers.type()), numbers.size(), numbers.bytes().data());
}

void write_attribute(hid_t object, const std::string& name, const std::string& text) {
  put_attribute(object, name, string_type(std::max<std::size_t>(text.size(), 1)), 1, text.c_str());
}

bool has_attribute(hid_t object, const std::string& name) { return check(H5Aexists(object, name.c_str())) > 0; }

Array read_number_attribute(hid_t object, const std::string& name, Type type) {
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  Array numbers(type, check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)))));
  if (numbers.size() == 0) throw Failure(fmt::format("the attribute {} is empty", name));
  check(H5Aread(attribute, native_type(type), numbers.bytes().data()));
  return numbers;
}

std::string read_text_attribute(hid_t object, const std::string& name) {
  if (!has_attribute(object, name)) return {};
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || check(H5Tis_variable_str(type)) > 0) return {};
  if (check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)))) != 1) return {};
  std::string text(H5Tget_size(type), '\0');
  check(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find('\0'));
}

void write_provenance(hid_t file, const Provenance& provenance) {
  const Handle group = create_group(file, "provenance");
  for (const auto& [name, text] : provenance) write_attribute(group, name, text);
}

Provenance read_provenance(hid_t file) {
  Provenance provenance;
  if (check(H5Lexists(file, "provenance", H5P_DEFAULT)) == 0) return provenance;
  const Handle group(H5Oopen(file, "provenance", H5P_DEFAULT));
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* all) -> herr_t {
    static_cast<Provenance*>(all)->emplace(name, "");
    return 0;
  };
  check(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &provenance));
  for (auto& [name, text] : provenance) text = read_text_attribute(group, name);
  return provenance;
}

}  // namespace everypair::detail::hdf5
