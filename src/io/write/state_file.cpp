// Each array is a dataset in /state. HDF5 checks its own structure, and one checksum covers names, types and values.
#include "everypair/io/write/state_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "everypair/files/staged_file.hpp"

namespace everypair::detail {
namespace {

// A State may hold both `a` and `a/b`, which groups could not.
std::string with_replaced(std::string name, char from, char to) {
  std::replace(name.begin(), name.end(), from, to);
  return name;
}

Array read_saved_array(hid_t group, const std::string& name, std::uintmax_t file_bytes) {
  const hdf5::Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  const std::optional<Type> type = hdf5::element_type(dataset);
  const std::vector<std::int64_t> extents = hdf5::extents(dataset);
  if (!type || extents.size() != 1 || static_cast<std::uintmax_t>(extents[0]) > file_bytes / size_of(*type)) {
    throw hdf5::Failure(fmt::format("{} has an impossible type or size", name));
  }
  Array array(*type, extents[0]);
  hdf5::read_elements(dataset, 0, array);
  return array;
}

void require_kind(hid_t file, const std::string& path, const std::string& kind) {
  if (!hdf5::has_attribute(file, "format_version")) refuse("{} is not a {}: everypair did not write it", path, kind);
  const std::int64_t version = hdf5::read_number_attribute(file, "format_version", Type::i64).as<std::int64_t>()[0];
  if (version > hdf5::kFormatVersion) {
    refuse("{} has format version {}, and needs a newer everypair: this one reads version {}", path, version,
           hdf5::kFormatVersion);
  }
  const std::string found = hdf5::read_text_attribute(file, "kind");
  if (found != kind) refuse("{} is not a {}, but a {}", path, kind, found.empty() ? "whole result" : found);
}

}  // namespace

void add_state(hid_t file, const std::string& kind, const State& state) {
  hdf5::write_attribute(file, "kind", kind);
  hdf5::write_attribute(file, "checksum", Array::scalar(checksum(state)));
  const hdf5::Handle group = hdf5::create_group(file, "state");
  for (const auto& [name, array] : state) hdf5::write_array(group, with_replaced(name, '/', ':'), array);
}

double state_bytes(const State& state) {
  double bytes = 0;
  for (const auto& [name, array] : state) bytes += hdf5::kItemOverhead + static_cast<double>(array.bytes().size());
  return bytes;
}

void write_state_file(const std::string& path, const std::string& kind, const State& state,
                      const Provenance& provenance) {
  StagedFile staged(path);
  require_room(path, hdf5::kFileOverhead + state_bytes(state), Error::Cause::failure);
  hdf5::writing(path, [&] {
    hdf5::Handle file = hdf5::create_file(staged.path());
    add_state(file, kind, state);
    if (!provenance.empty()) hdf5::write_provenance(file, provenance);
    file.close();
  });
  staged.publish();
}

State read_state_file(const std::string& path, const std::string& kind) {
  if (::access(path.c_str(), R_OK) != 0) refuse("cannot read the {} {}: {}", kind, path, std::strerror(errno));
  if (!std::filesystem::is_regular_file(path) || H5Fis_hdf5(path.c_str()) <= 0) {
    refuse("{} is not a {}, or is damaged: it is not an HDF5 file", path, kind);
  }
  return reading_saved(path, kind, [&] {
    const hdf5::Handle file = hdf5::open_file(path);
    require_kind(file, path, kind);
    const hdf5::Handle group(H5Gopen2(file, "state", H5P_DEFAULT));
    const std::uintmax_t file_bytes = std::filesystem::file_size(path);
    State state;
    for (const std::string& name : hdf5::members(group)) {
      state[with_replaced(name, ':', '/')] = read_saved_array(group, name, file_bytes);
    }
    if (checksum(state) != hdf5::read_number_attribute(file, "checksum", Type::u64).as<std::uint64_t>()[0]) {
      throw hdf5::Failure("its checksum does not match");
    }
    return state;
  });
}

std::unique_ptr<StateStore> make_checkpoint(const std::string& path, const JobRecord& job,
                                            std::function<void(const std::string&)> warn) {
  const StateFormat format{
      [](const std::string& file) { return read_state_file(file, "checkpoint"); },
      [](const std::string& file, const State& state) { write_state_file(file, "checkpoint", state, {}); }};
  return make_checkpoint(path, job, std::move(warn), format);
}

std::optional<JobRecord> job_of_checkpoint(const std::string& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  return restore_job(unnest(read_state_file(path, "checkpoint"), "job"));
}

}  // namespace everypair::detail
