// HDF5 calls with the settings that every file of ours shares.
#include "everypair/io/write/hdf5_items.hpp"

#include <algorithm>

namespace everypair::detail::hdf5 {
namespace {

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

// The space of a one-dimensional dataset, with a run of its elements selected.
Handle run_in(hid_t dataset, std::int64_t first, std::int64_t count) {
  Handle space(H5Dget_space(dataset));
  const auto start = static_cast<hsize_t>(first);
  const auto size = static_cast<hsize_t>(count);
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, nullptr, &size, nullptr));
  return space;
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

Handle open_to_write(const std::string& path) { return Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, write_access())); }

Handle create_group(hid_t parent, const std::string& name) {
  return Handle(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT));
}

Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const std::vector<std::int64_t>& extents) {
  const Handle creation = timeless(H5P_DATASET_CREATE);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  if (check(H5Tis_variable_str(type)) == 0) check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const Handle link(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  return Handle(H5Dcreate2(parent, name.c_str(), type, space_of(extents), link, creation, H5P_DEFAULT));
}

Handle string_type(std::size_t bytes) {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, bytes));
  if (bytes != H5T_VARIABLE) check(H5Tset_strpad(type, H5T_STR_NULLPAD));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void write_elements(hid_t dataset, hid_t type, std::int64_t first, std::int64_t count, const void* data) {
  if (count == 0) return;
  check(H5Dwrite(dataset, type, space_of({count}), run_in(dataset, first, count), H5P_DEFAULT, data));
}

void read_elements(hid_t dataset, std::int64_t first, const Array& into) {
  if (into.size() == 0) return;
  check(H5Dread(dataset, native_type(into.type()), space_of({into.size()}), run_in(dataset, first, into.size()),
                H5P_DEFAULT, into.bytes().data()));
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
  check(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &provenance));
  for (auto& [name, text] : provenance) text = read_text_attribute(group, name);
  return provenance;
}

}  // namespace everypair::detail::hdf5
