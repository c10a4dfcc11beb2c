// Reads the rows that are held as queries, and lets the two sets change places.
#include "everypair/front/pick_input.hpp"

#include <filesystem>

#include "everypair/core/fail.hpp"
#include "everypair/core/text.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {
namespace {

// The readers speak of queries, and of options that `pick` does not have. `header_option` stands in for theirs, if any.
std::string in_words_of_picks(std::string message, const char* header_option) {
  const auto reword = [&](std::string_view old, std::string_view with) {
    if (const std::size_t at = message.rfind(old); at != message.npos) message.replace(at, old.size(), with);
  };
  reword("; each query is a row, and --query-columns names its columns", "; both files need the same columns");
  reword("needs each query as a row", "needs each point as a row");
  reword("together with their queries", "together with those of --have");
  reword(" queries against ", " held rows against ");
  reword("1 query against ", "1 held row against ");
  if (header_option != nullptr) reword("--query-header", header_option);
  if (const std::size_t at = message.rfind("pass --query-"); at != message.npos) {
    message.replace(at, message.npos, "give the file a plain header of names");
  }
  return message;
}

Comparison read_with_held(const Call& call, const SearchRequest& request, Presentation& presentation,
                          const char* header_option = nullptr) try {
  Call reworded = call;
  reworded.note = [&](const std::string& note) { call.note(in_words_of_picks(note, header_option)); };
  reworded.warn = [&](const std::string& warning) { call.warn(in_words_of_picks(warning, header_option)); };
  return read_search(reworded, request, presentation).comparison;
} catch (const Error& error) {
  const std::string message = in_words_of_picks(error.what(), header_option);
  if (message == error.what()) throw;
  throw Error(message, error.cause());
}

// A formula is bound to the table of each side, so the input is read once for each part that it plays.
Comparison read_held_by_formula(Call call, SearchRequest request) {
  std::error_code ignored;
  if (request.input.is_file() && (request.input.name == "-" || std::filesystem::is_fifo(request.input.name, ignored))) {
    refuse("--distance with --have reads the input twice, so it cannot be a pipe");
  }
  std::swap(request.input, request.reading.queries.value());
  request.reading.queries_have_header = request.reading.text.has_header;
  call.note = ignore_warning;
  Presentation unused;
  return read_with_held(call, request, unused, "--header");
}

}  // namespace

Comparison read_picking(const Call& call, const SearchRequest& request, Presentation& presentation,
                        PickRequest& picks) {
  SearchRequest own = request;
  if (request.reading.queries && request.points.distance) {
    picks.held = read_held_by_formula(call, request);
    own.reading.queries.reset();
  }
  Comparison comparison = read_with_held(call, own, presentation);
  if (comparison.queries) picks.held = against_held(comparison);
  comparison.queries.reset();
  presentation.has_queries = false;
  presentation.query_ids = {};
  return comparison;
}

std::int64_t find_first_pick(const std::string& name, const Labels& ids, const Comparison& comparison) {
  for (const bool cuts : {false, true}) {
    for (std::int64_t row = 0; row < ids.size(); ++row) {
      if (ids[row].substr(0, cuts ? ids[row].find_first_of(" \t") : name.npos) == name) return row;
    }
  }
  const std::int64_t rows = comparison.input.count();
  if (std::int64_t row = 0; parse_exactly(name, row) && row >= 0 && row < rows) return row;
  refuse("--first: {} is {} row number from 0 to {}", shown(name), ids.empty() ? "no" : "neither an id nor a",
         rows - 1);
}

}  // namespace everypair::detail
