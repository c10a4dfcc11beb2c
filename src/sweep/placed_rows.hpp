// States of a fold by rows: ascending `places`, and one other array with equally many values for each.
#pragma once
#include <algorithm>
#include <utility>

#include "everypair/core/fail.hpp"
#include "everypair/sweep/row_fold.hpp"

namespace everypair::detail {

// The places of a state that may come from a file. Refuses them unless they ascend, and lie below `end`.
inline const Array& saved_places(const State& saved, std::int64_t end) {
  const auto places = entry(saved, "places").as<const std::uint32_t>();
  if (std::adjacent_find(places.begin(), places.end(), std::greater_equal<>()) != places.end() ||
      (!places.empty() && places.back() >= end)) {
    refuse("the saved state has rows that are repeated or out of range");
  }
  return entry(saved, "places");
}

// The share of such a state that lies in these rows, without a copy. Empty where there is none.
inline State rows_within(const State& state, RowRange rows) {
  const auto places = entry(state, "places").as<const std::uint32_t>();
  const std::int64_t first = std::ranges::lower_bound(places, rows.first) - places.begin();
  const std::int64_t count = std::ranges::lower_bound(places, rows.end) - places.begin() - first;
  if (count == 0) return {};
  State share;
  for (const auto& [name, array] : state) {
    const std::int64_t width = array.size() / std::ssize(places);
    share[name] = array.slice(first * width, count * width);
  }
  return share;
}

// Merges two on the host. The array `name` has `width` values a row, and `combine(one, other, both)` gets those of a
// row that both states have.
template <class Value, class Combine>
State merge_rows(const State& one, const State& other, const char* name, std::int64_t width, const Combine& combine) {
  struct Side {
    std::span<const std::uint32_t> places;
    const Value* values;
  };
  const auto side_of = [&](const State& state) {
    const auto places = entry(state, "places").as<const std::uint32_t>();
    return Side{places, entry(state, name, std::ssize(places) * width).template as<const Value>().data()};
  };
  Side a = side_of(one);
  Side b = side_of(other);
  std::vector<std::uint32_t> places;
  places.reserve(a.places.size());
  std::ranges::set_union(a.places, b.places, std::back_inserter(places));
  const Array values(entry(one, name).type(), std::ssize(places) * width);
  Value* next = values.as<Value>().data();
  for (const std::uint32_t place : places) {
    const auto take = [&](Side& side) -> const Value* {
      if (side.places.empty() || side.places.front() != place) return nullptr;
      side.places = side.places.subspan(1);
      return std::exchange(side.values, side.values + width);
    };
    const Value* const of_a = take(a);
    const Value* const of_b = take(b);
    if (of_a != nullptr && of_b != nullptr) {
      combine(of_a, of_b, next);
    } else {
      std::copy_n(of_a != nullptr ? of_a : of_b, width, next);
    }
    next += width;
  }
  return {{"places", Array(std::move(places))}, {name, values}};
}

}  // namespace everypair::detail
