// What the searches share: their options, and the way from files to a comparison.
#pragma once
#include "everypair/cli/task.hpp"
#include "everypair/front/in_place.hpp"

namespace everypair::detail {

struct SearchTraits {
  enum class Limit : std::uint8_t { none, optional, required };

  Limit limit = Limit::none;
  bool queries = true;
  bool skips = true;
  bool bins = false;
  bool sites = false;
  bool parts = true;
};

// Puts the input and the shared options round the command's own.
Command search_command(Command command, SearchTraits traits);

// The task lacks only its `make_job`.
struct SearchTask {
  SearchRequest request;
  std::unique_ptr<Comparison> held = std::make_unique<Comparison>();  // so that the task can refer to it
  Comparison& comparison = *held;
  Task task{.rows = TaskRows{[&rows = comparison] { return mapped_bytes(rows); },
                             [&rows = comparison, options = request.reading] { return copy_out_bits(rows, options); }}};
  Array preferences{};  // of --prefer
};

SearchTask read_search_task(Run& run, SearchTraits traits);

// The options alone. A formula's file is noted in `call`.
SearchRequest read_search_request(const Run& run, SearchTraits traits, Call& call);

// For a command that lists pairs, and so takes --sites.
void perform_with_sites(Run& run, SearchTask& read);

// For a job of several sweeps: refuses --part, and tells what --dry-run times.
void allow_for_sweeps(const Run& run, const char* job);

// For neighbours, counts and clusters, whose tiles depend on it. A checkpoint keeps the tiles that it was begun with,
// and a part those of every release, so that `merge` can join it to theirs.
void settle_tile_skipping(Run& run, Comparison& comparison);

std::int64_t read_k(const Arguments& arguments);
OutputFormat result_format(const Arguments& arguments);

}  // namespace everypair::detail
