// What a run did and how long it took: the summary, --report and /provenance.
#pragma once
#include <string>

#include "everypair/io/progress_files.hpp"

namespace everypair::detail {

struct Report {
  std::uint64_t pairs = 0;
  std::uint64_t pairs_evaluated = 0;
  int ranks = 1;
  int threads = 1;
  std::string backend;
  std::string kernel;
  double read = 0;
  double compute = 0;
  double merge = 0;
  double write = 0;
  double total = 0;
  double repeats = 0;           // what --repeat added to the total
  std::int64_t peak_bytes = 0;  // these two are the largest of any rank
  std::int64_t bytes_sent = 0;
};

void write_report(const std::string& path, const Report& report);

// Adds the threads, the kernel and the times so far.
void add_to_provenance(const Report& report, Provenance& provenance);

// Adds the checksums of the inputs and options.
void add_to_provenance(const JobRecord& job, Provenance& provenance);

}  // namespace everypair::detail
