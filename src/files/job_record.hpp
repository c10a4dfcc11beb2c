// What ties a checkpoint or a part to its job.
#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "everypair/core/state.hpp"

namespace everypair::detail {

// A job's identity has this entry where its tiles are not the grid's, so a checkpoint tells which it was begun with.
inline constexpr const char* kTilePlanName = "tile plan";

struct JobRecord {
  std::string command;
  std::map<std::string, std::uint64_t> identity;  // a checksum for each named input or option
  std::string build;                              // "revision N, HARDWARE"; empty where any build gives the same bytes
};

State save_job(const JobRecord& job);
JobRecord restore_job(const State& saved);

// Says in what `found` differs from `wanted`; nothing where they are the same job.
std::optional<std::string> job_difference(const JobRecord& found, const JobRecord& wanted);

// Whether two of JobRecord's builds differ only in that the first has an earlier revision of the arithmetic.
bool is_earlier_revision(const std::string& found, const std::string& wanted);

}  // namespace everypair::detail
