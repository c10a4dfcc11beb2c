// What ties a checkpoint or a part to its job.
#pragma once
#include "everypair/cli/task.hpp"
#include "everypair/io/progress_files.hpp"

namespace everypair::detail {

// Collective. The root works out the checksums.
JobRecord record_of(Run& run, const Task& task, Job& job);

}  // namespace everypair::detail
