// A file that keeps a sweep's progress, for one job alone.
#pragma once
#include <functional>
#include <memory>

#include "everypair/core/sink.hpp"
#include "everypair/files/job_record.hpp"

namespace everypair::detail {

// How a State lies in the file. `read` refuses whatever is not sound, and what `write` makes appears whole.
struct StateFormat {
  State (*read)(const std::string& path);
  void (*write)(const std::string& path, const State& state);
};

// The arrays one after another, which needs no HDF5.
StateFormat plain_state_format();

// Touches no file. `load` refuses a damaged, truncated, foreign or newer file, and leaves it as it is. It takes one of
// an earlier revision of the arithmetic on the same kind of processor, with a warning.
std::unique_ptr<StateStore> make_checkpoint(const std::string& path, const JobRecord& job,
                                            std::function<void(const std::string&)> warn, StateFormat format);

// On the root, after success. Its side files go too.
void remove_checkpoint(const std::string& path);

}  // namespace everypair::detail
