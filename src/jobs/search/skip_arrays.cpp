// Checks, sorts and renumbers what a search skips.
#include "everypair/jobs/search/skip_arrays.hpp"

#include <algorithm>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

void check_groups(const Comparison& comparison) {
  const std::int64_t of_input = comparison.groups.size();
  const std::int64_t of_queries = comparison.query_groups.size();
  if (of_queries > 0 && !comparison.queries) refuse("there are groups of queries, but no queries");
  if (comparison.queries && (of_input > 0) != (of_queries > 0)) {
    refuse("with queries, both the input and the queries need groups");
  }
  if (of_input > 0 && of_input != comparison.input.count()) {
    refuse("the input has {}, but {}", counted(comparison.input.count(), "row"), counted(of_input, "group label"));
  }
  if (of_queries > 0 && of_queries != comparison.rows().count()) {
    refuse("the queries have {}, but {}", counted(comparison.rows().count(), "row"),
           counted(of_queries, "group label"));
  }
}

Array sorted_pairs(const Comparison& comparison) {
  if (comparison.skip.size() == 0) return {};
  if (comparison.skip.size() % 2 != 0) refuse("each skipped pair needs an i and a j");
  std::vector<std::uint64_t> listed;
  for (auto rest = comparison.skip.as<const std::int64_t>(); !rest.empty(); rest = rest.subspan(2)) {
    const std::int64_t i = rest[0];
    const std::int64_t j = rest[1];
    if (i < 0 || i >= comparison.rows().count() || j < 0 || j >= comparison.input.count()) {
      refuse("the skipped pair ({}, {}) names a row that does not exist", i, j);
    }
    listed.push_back(pair_index(static_cast<RowNumber>(i), static_cast<RowNumber>(j)));
    if (!comparison.queries) listed.push_back(pair_index(static_cast<RowNumber>(j), static_cast<RowNumber>(i)));
  }
  std::ranges::sort(listed);
  listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
  return Array(std::move(listed));
}

}  // namespace

SkipArrays::SkipArrays(const Comparison& comparison)
    : own_row_(!comparison.queries && !comparison.is_symmetric()),
      has_two_groups_(comparison.has_two_groups),
      listed_(sorted_pairs(comparison)) {
  check_groups(comparison);
  if (comparison.groups.size() > 0) input_groups_ = comparison.groups;
  if (comparison.query_groups.size() > 0) query_groups_ = comparison.query_groups;
}

void SkipArrays::upload(const Device& device) {
  for (Array* array : {&input_groups_, &query_groups_, &listed_}) {
    if (array->size() > 0) *array = device.upload("search::skips", *array);
  }
}

Skips SkipArrays::view() const {
  return {.own_row = own_row_,
          .query_groups = (query_groups_.size() > 0 ? query_groups_ : input_groups_).data_if<std::int64_t>(),
          .input_groups = input_groups_.data_if<std::int64_t>(),
          .has_two_groups = has_two_groups_,
          .listed = listed_.data_if<std::uint64_t>(),
          .count = listed_.size(),
          .any = own_row_ || bytes() > 0};
}

State SkipArrays::identity(const Device& device) const {
  State identity{{"groups", input_groups_}, {"groups of the queries", query_groups_}, {"skipped pairs", listed_}};
  std::erase_if(identity, [](const auto& named) { return named.second.size() == 0; });
  for (auto& [name, array] : identity) array = device.download(array);
  return identity;
}

void restrict_skips(const Device& device, std::span<const RowNumber> rows, std::span<const RowNumber> queries,
                    Comparison& comparison) {
  if (comparison.groups.size() > 0) {
    const Array all = device.download(comparison.groups);
    const auto groups_of = [labels = all.as<const std::int64_t>()](std::span<const RowNumber> some) {
      std::vector<std::int64_t> groups(some.size());
      std::ranges::transform(some, groups.begin(), [&](RowNumber row) { return labels[row]; });
      return Array(std::move(groups));
    };
    comparison.groups = groups_of(rows);
    comparison.query_groups = groups_of(queries);
  }
  if (comparison.skip.size() == 0) return;
  const auto places_of = [&](std::span<const RowNumber> some) {
    std::vector<std::int64_t> places(comparison.input.count(), -1);
    for (std::int64_t place = 0; place < std::ssize(some); ++place) places[some[place]] = place;
    return places;
  };
  const std::vector<std::int64_t> as_i = places_of(queries.empty() ? rows : queries);
  const std::vector<std::int64_t> as_j = places_of(rows);
  std::vector<std::int64_t> skip;
  for (auto rest = comparison.skip.as<const std::int64_t>(); !rest.empty(); rest = rest.subspan(2)) {
    for (const auto& [i, j] : {std::pair{as_i[rest[0]], as_j[rest[1]]}, {as_i[rest[1]], as_j[rest[0]]}}) {
      if (i >= 0 && j >= 0) skip.insert(skip.end(), {i, j});
    }
  }
  comparison.skip = Array(std::move(skip));
}

}  // namespace everypair::detail
