// A State in an HDF5 file, under a checksum: the form of checkpoints and parts.
#pragma once
#include <string>

#include "everypair/io/progress_files.hpp"
#include "everypair/io/write/hdf5_items.hpp"

namespace everypair::detail {

// `kind` is "checkpoint" or "part".
void add_state(hid_t file, const std::string& kind, const State& state);
double state_bytes(const State& state);

// Written, synced and renamed.
void write_state_file(const std::string& path, const std::string& kind, const State& state,
                      const Provenance& provenance);

// Refuses, by name, whatever is not a sound file of that kind.
State read_state_file(const std::string& path, const std::string& kind);

// Runs `step`, and turns any failure of HDF5's into a refusal that names the file.
template <class Step>
decltype(auto) reading_saved(const std::string& path, const std::string& kind, Step&& step) {
  try {
    return step();
  } catch (const hdf5::Failure& failure) {
    refuse("the {} {} is damaged or truncated: {}", kind, path, failure.what());
  }
}

}  // namespace everypair::detail
