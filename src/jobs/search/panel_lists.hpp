// What panels do on the host with saved lists of neighbours, in either form of key.
#pragma once
#include "everypair/jobs/search/panel_job.hpp"
#include "everypair/kernels/reducers/neighbour_keys.hpp"
#include "everypair/sweep/placed_rows.hpp"

namespace everypair::detail {

// The lists of a block as those of the whole, in the same order. A neighbour in a row's own panel is left to the one
// block that does not repeat it.
template <class From, class To>
State renumber_lists(const State& saved, const PanelBlock& block, From from, To to, std::int64_t length) {
  const auto places = entry(saved, "places").as<const RowNumber>();
  const auto words = entry(saved, "keys").as<const std::uint64_t>();
  const std::int64_t list_words = std::ssize(words) / std::ssize(places);
  const Array keys(Type::u64, std::ssize(places) * length * To::kWords);
  std::ranges::fill(keys.as<std::uint64_t>(), kNoNeighbour);
  for (std::int64_t n = 0; n < std::ssize(places); ++n) {
    const std::uint32_t own_panel = block.rows.panel_at(places[n]);
    auto* last = static_cast<typename To::Stored*>(keys.data()) + (n + 1) * length;
    for (std::int64_t word = list_words - From::kWords; word >= 0; word -= From::kWords) {
      const auto key = From::from_words(&words[n * list_words + word]);
      if (From::is_free(key) || (block.repeats && block.columns.panel_at(from.row_of(key)) == own_panel)) continue;
      *--last = to.key(from.score_of(key), block.columns.row_at(from.row_of(key)));
    }
  }
  return {{"places", rows_at(entry(saved, "places"), block.rows)}, {"keys", keys}};
}

// Lists that come in descending order, as short ones do, need no sorting.
template <class Form>
State merge_lists(const State& one, const State& other, std::int64_t length) {
  using Stored = typename Form::Stored;
  std::vector<Stored> copies[2];
  const auto best_of = [&](const std::uint64_t* words, std::vector<Stored>& copy) {
    const auto is_worse = [](const Stored& a, const Stored& b) { return b < a; };
    std::span list(reinterpret_cast<const Stored*>(words), length);
    if (!std::ranges::is_sorted(list, is_worse)) {
      copy.assign(list.begin(), list.end());
      std::ranges::sort(copy, is_worse);
      list = copy;
    }
    return list.rbegin();
  };
  const auto keep_best = [&](const std::uint64_t* of_one, const std::uint64_t* of_other, std::uint64_t* both) {
    auto a = best_of(of_one, copies[0]);
    auto b = best_of(of_other, copies[1]);
    for (std::int64_t place = length - 1; place >= 0; --place) {
      const bool takes_a = *a < *b;
      reinterpret_cast<Stored*>(both)[place] = takes_a ? *a : *b;
      a += takes_a;
      b += !takes_a;
    }
  };
  return merge_rows<std::uint64_t>(one, other, "keys", length * Form::kWords, keep_best);
}

// Fills a block's lists with stand-ins, which score just worse than the worst in the full lists of the whole. Those
// reach every later state, and so push the stand-ins out again.
template <class From, class To>
State stand_ins(const State& saved, std::int64_t shift, From from, To to, std::int64_t length, Score worst_score) {
  const auto places = entry(saved, "places").as<const RowNumber>();
  const auto words = entry(saved, "keys").as<const std::uint64_t>();
  const std::size_t list_words = words.size() / places.size();
  std::vector<RowNumber> rows;
  const Array keys(Type::u64, std::ssize(places) * length * To::kWords);
  auto* next = static_cast<typename To::Stored*>(keys.data());
  for (std::size_t n = 0; n < places.size(); ++n) {
    typename From::Stored worst{};  // a saved list may be in any order
    for (std::size_t word = n * list_words; word < (n + 1) * list_words; word += From::kWords)
      worst = std::max(worst, From::from_words(&words[word]));
    if (From::is_free(worst) || from.score_of(worst) >= worst_score) continue;
    rows.push_back(places[n] + shift);
    next = std::fill_n(next, length, to.key(from.score_of(worst) + 1, 0));
  }
  const std::int64_t filled = std::ssize(rows) * length * To::kWords;
  return {{"places", Array(std::move(rows))}, {"keys", keys.slice(0, filled)}};
}

}  // namespace everypair::detail
