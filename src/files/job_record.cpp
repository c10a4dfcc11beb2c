// Saves and compares the records of jobs.
#include "everypair/files/job_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace everypair::detail {

State save_job(const JobRecord& job) {
  std::vector<std::string> names;
  std::vector<std::uint64_t> checksums;
  for (const auto& [name, sum] : job.identity) {
    names.push_back(name);
    checksums.push_back(sum);
  }
  return {{"command", Array::text(job.command)},
          {"build", Array::text(job.build)},
          {"names", pack_texts(names)},
          {"checksums", Array(std::move(checksums))}};
}

JobRecord restore_job(const State& saved) {
  JobRecord job{.command = text(saved, "command"), .build = text(saved, "build")};
  const std::vector<std::string> names = unpack_texts(entry(saved, "names"));
  const auto checksums = entry(saved, "checksums", std::ssize(names)).as<std::uint64_t>();
  for (std::size_t k = 0; k < names.size(); ++k) job.identity[names[k]] = checksums[k];
  return job;
}

std::optional<std::string> job_difference(const JobRecord& found, const JobRecord& wanted) {
  if (found.command != wanted.command) return fmt::format("it is of `{}`, not `{}`", found.command, wanted.command);
  if (found.build != wanted.build) {
    return fmt::format("it is of a build that may give other bytes ({}, not {})", found.build, wanted.build);
  }
  std::map<std::string, std::uint64_t> differing;
  std::ranges::set_symmetric_difference(found.identity, wanted.identity, std::inserter(differing, differing.end()));
  if (differing.empty()) return std::nullopt;
  std::string names;
  for (const auto& [name, sum] : differing) names += (names.empty() ? "" : ", ") + name;
  return "it differs in " + names;
}

bool is_earlier_revision(const std::string& found, const std::string& wanted) {
  const auto split = [](const std::string& build) {
    int revision = 0;
    int length = 0;
    std::sscanf(build.c_str(), "revision %8d%n", &revision, &length);
    return std::pair{revision, build.substr(length)};
  };
  return split(found).first < split(wanted).first && split(found).second == split(wanted).second;
}

}  // namespace everypair::detail
