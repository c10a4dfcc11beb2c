// What the commands on bit vectors share: their options, and the way from files to a comparison.
#pragma once
#include "everypair/cli/task.hpp"
#include "everypair/front/search_input.hpp"

namespace everypair::detail {

struct BitTraits {
  enum class Limit : std::uint8_t { none, optional, required };

  Limit limit = Limit::none;
  bool queries = true;
  bool skips = true;
};

// Puts the input and the shared options round the command's own.
Command bit_command(Command command, BitTraits traits);

// The task lacks only its `make_job`.
struct BitTask {
  SearchRequest request;
  Comparison comparison;
  Task task;
};

BitTask read_bit_task(Run& run, BitTraits traits);

// For counts and clusters, whose tiles depend on it. A checkpoint keeps the tiles that it was begun with, and a part
// those of every release, so that `merge` can join it to theirs.
void settle_tile_skipping(Run& run, Comparison& comparison);

std::int64_t read_k(const Arguments& arguments);
OutputFormat result_format(const Arguments& arguments);

}  // namespace everypair::detail
