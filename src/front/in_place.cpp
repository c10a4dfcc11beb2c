// Looks at the input's header alone, and leaves whatever is wrong with it to the reader that follows.
#include "everypair/front/in_place.hpp"

#include <algorithm>
#include <filesystem>

#include "everypair/core/mapped_pages.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/input_memory.hpp"
#include "everypair/io/read/vector_file.hpp"

namespace everypair::detail {
namespace {

// Of FILE or FILE:/path; empty unless it is a regular file.
std::string regular_file_of(const std::string& name) {
  std::error_code unknown;
  for (const std::string& path : {name, name.substr(0, name.rfind(':'))}) {
    if (path != "-" && std::filesystem::is_regular_file(path, unknown)) return path;
  }
  return {};
}

// Where the file holds one array whose rows a search takes as they lie, `input` is made to refer to its mapping.
bool map_rows(Input& input) try {
  const std::filesystem::path ending = std::filesystem::path(regular_file_of(input.name)).extension();
  if (ending != ".npy" && ending != ".h5" && ending != ".hdf5") return false;
  const std::shared_ptr<ArrayFile> array = open_input(input, false, [](const std::string& /*warning*/) {}).array;
  if (!array || !array->is_shared || array->fields.size() != 1 || array->rows == 0 || !array->map()) return false;
  const Values values = array->values(0, 0, array->rows);
  const std::int64_t row_bytes = values.element.size * array->fields.front().items;
  const bool serves = values.element.is_integer() ? row_bytes % 8 == 0 : values.element.is_number();
  if (!serves || values.element.swapped || values.row_step != row_bytes) return false;
  input.reopen = [array] { return OpenedInput{array}; };
  return true;
} catch (const Error&) {
  return false;
}

// Of the sizes and times of all the files; 0 where one is no regular file.
std::uint64_t stamp_of(const SearchRequest& request) {
  const BitOptions& reading = request.reading;
  std::vector<std::int64_t> stamps;
  for (const std::optional<Input>& input :
       {std::optional(request.input), reading.queries, reading.groups, reading.query_groups, request.skip}) {
    if (!input) continue;
    const std::string path = regular_file_of(input->name);
    if (path.empty()) return 0;
    stamps.push_back(static_cast<std::int64_t>(std::filesystem::file_size(path)));
    stamps.push_back(std::filesystem::last_write_time(path).time_since_epoch().count());
  }
  return checksum(Array(std::move(stamps)));
}

const Array& values_of(const RowSet& set) {
  if (set.has_slots()) return set.slots().values;
  return set.has_points() ? set.points().values : set.bit_set().bits.words;
}

RowSet with_usual_order(BitSet set) {
  const Array stored = set.bits.words;
  check_memory(static_cast<double>(stored.bytes().size()), "the input");
  set.bits.words = Array(Type::u64, stored.size());
  pass_over(stored, InputWatch::is_mapped(stored), 0, stored.size(), [&](std::int64_t first, const Array& words) {
    mirror_words(words.data(), set.bits.words.slice(first, words.size()).as<std::uint64_t>());
  });
  return set;
}

}  // namespace

Search read_search_in_place(const Call& call, SearchRequest request, Presentation& presentation) {
  BitOptions& reading = request.reading;
  const bool takes_whole_rows = !request.points.distance && !request.points.weight && !reading.width &&
                                reading.column.empty() && reading.id.empty() && reading.skip_same.empty() &&
                                reading.prefer.empty();
  std::uint64_t stamp = 0;
  call.ranks.agree([&] {
    if (takes_whole_rows && map_rows(request.input)) stamp = call.ranks.size() == 1 ? 1 : stamp_of(request);
  });
  const auto [least, greatest] = std::ranges::minmax(call.ranks.gather(stamp));
  if (least == 0 || least != greatest) return read_search(call, request, presentation);

  Ranks alone;
  Search search;
  call.ranks.agree([&] {
    if (reading.queries) map_rows(*reading.queries);
    reading.stays_in_place = true;
    search = read_search({alone, call.real, call.note, call.warn}, request, presentation);
  });
  return search;
}

std::int64_t mapped_bytes(const Comparison& comparison) {
  const auto of_side = [](const RowSet& set) { return InputWatch::is_mapped(values_of(set)) ? set.bytes() : 0; };
  return of_side(comparison.input) + (comparison.queries ? of_side(*comparison.queries) : 0);
}

bool copy_out_bits(Comparison& comparison, const BitOptions& options) {
  if (comparison.input.has_points() || !InputWatch::is_mapped(values_of(comparison.input))) return false;
  if (is_searched_in_place(options, comparison.queries ? comparison.queries->count() : 0)) return false;
  comparison.input = with_usual_order(comparison.input.bit_set());
  if (comparison.queries) comparison.queries = with_usual_order(comparison.queries->bit_set());
  return true;
}

}  // namespace everypair::detail
