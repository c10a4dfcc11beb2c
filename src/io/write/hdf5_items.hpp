// The attributes and datasets that results, parts and checkpoints are made of.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/io/hdf5.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail::hdf5 {

// Of results, parts and checkpoints alike.
inline constexpr std::int64_t kFormatVersion = 1;

// An allowance for a file's own structure, and for that of each item in it.
inline constexpr double kFileOverhead = 8192;
inline constexpr double kItemOverhead = 1024;

// Runs `step`, and names `path` in any failure of HDF5's.
template <class Step>
decltype(auto) writing(const std::string& path, Step&& step) {
  try {
    return step();
  } catch (const Failure& failure) {
    fail("cannot write {}: {}", path, failure.what());
  }
}

// With the attribute `format_version`. Its structure carries checksums and no times.
Handle create_file(const std::string& path);

Handle open_to_write(const std::string& path);

Handle create_group(hid_t parent, const std::string& name);

// Contiguous, and given its place in the file at once.
Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const std::vector<std::int64_t>& extents);

// UTF-8, padded with zero bytes; or with H5T_VARIABLE, each of its own length.
Handle string_type(std::size_t bytes);

// Elements `first` onwards of a dataset of one dimension.
void write_elements(hid_t dataset, hid_t type, std::int64_t first, std::int64_t count, const void* data);
void read_elements(hid_t dataset, std::int64_t first, const Array& into);

void write_array(hid_t parent, const std::string& name, const Array& array);

// Nothing where the dataset's type is none of Type's.
std::optional<Type> element_type(hid_t dataset);

// One number is stored as a scalar.
void write_attribute(hid_t object, const std::string& name, const Array& numbers);
void write_attribute(hid_t object, const std::string& name, const std::string& text);
bool has_attribute(hid_t object, const std::string& name);
Array read_number_attribute(hid_t object, const std::string& name, Type type);

// Empty where it is missing or not a string of fixed length.
std::string read_text_attribute(hid_t object, const std::string& name);

void write_provenance(hid_t file, const Provenance& provenance);
Provenance read_provenance(hid_t file);

}  // namespace everypair::detail::hdf5
