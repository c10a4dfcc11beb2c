// The report as JSON. Its only texts are the program's own names, which need no escaping.
#include "everypair/cli/report.hpp"

#include <fmt/format.h>

namespace everypair::detail {

void write_report(const std::string& path, const Report& report) {
  const std::string repeats = report.repeats > 0 ? fmt::format(R"(, "repeats": {:.9f})", report.repeats) : "";
  const std::string json = fmt::format(R"({{
  "pairs": {},
  "pairs_evaluated": {},
  "ranks": {},
  "threads": {},
  "backend": "{}",
  "kernel": "{}",
  "peak_bytes": {},
  "bytes_sent": {},
  "seconds": {{"read": {:.9f}, "compute": {:.9f}, "merge": {:.9f}, "write": {:.9f}, "total": {:.9f}{}}}
}}
)",
                                       report.pairs, report.pairs_evaluated, report.ranks, report.threads,
                                       report.backend, report.kernel, report.peak_bytes, report.bytes_sent, report.read,
                                       report.compute, report.merge, report.write, report.total, repeats);
  write_text(path, json);
}

void add_to_provenance(const Report& report, Provenance& provenance) {
  provenance["threads"] = std::to_string(report.threads);
  provenance["kernel"] = report.kernel;
  provenance["seconds_read"] = fmt::format("{:.6f}", report.read);
  provenance["seconds_compute"] = fmt::format("{:.6f}", report.compute);
  provenance["seconds_merge"] = fmt::format("{:.6f}", report.merge);
}

void add_to_provenance(const JobRecord& job, Provenance& provenance) {
  for (const auto& [name, sum] : job.identity) provenance["checksum of " + name] = fmt::format("{:016x}", sum);
}

}  // namespace everypair::detail
