// What is made once for all threads before any pair is met: the input's slices, and the queries' lists.
#pragma once
#include <numeric>
#include <vector>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/bits/cpu/slices.hpp"
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail::cpu_bits {

template <class Distance>
void weigh(const WordRows& rows, std::int64_t first, std::int64_t count, Distance* weights) {
  for (std::int64_t k = 0; k < count; ++k) {
    weights[k] = static_cast<Distance>(ones_in_both(rows[first + k], rows[first + k], rows.words));
  }
}

template <class Distance>
struct SlicedInput final : PackedInput {
  Slices slices;
  std::vector<PerColumn<Distance>> terms;
  std::vector<PerColumn<Distance>> weights;  // for similarities

  SlicedInput(const Device& device, const BitPairs& pairs, Slices empty)
      : slices(std::move(empty)), terms(slices.blocks()), weights(pairs.scale.has_fractions() ? slices.blocks() : 0) {
    slices.allocate(device);
    on_threads(device, "bits::slice", slices.blocks(), [&](const auto& next) {
      PerColumn<std::uint32_t> wide{};
      for (std::int64_t block = next(); block < slices.blocks(); block = next()) {
        slices.slice(block, wide);
        std::copy(wide.begin(), wide.end(), terms[block].begin());
        if (weights.empty()) continue;
        weigh(pairs.input.bits, block * kBlock, std::min<std::int64_t>(kBlock, pairs.input.rows - block * kBlock),
              weights[block].data());
      }
    });
  }
};

struct QueryLists {
  std::int64_t strip_rows = 0;
  std::vector<StripLists> strips;  // empty where all lists together would be too large
  Buffer<std::uint32_t> offsets;   // of all strips, in one block that is large enough for huge pages

  void keep(const Device& device, const Slices& slices, const BitSide& queries) {
    const std::int64_t count = ceil_div(queries.rows, strip_rows);
    const auto row_of = [&](std::int64_t strip) { return std::min(strip * strip_rows, queries.rows); };
    std::vector<std::int64_t> starts(count + 1);
    on_threads(device, "bits::size_lists", count, [&](const auto& next) {
      for (std::int64_t strip = next(); strip < count; strip = next()) {
        starts[strip + 1] = slices.room_for_lists(queries, row_of(strip), row_of(strip + 1));
      }
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    offsets = device.allocate<std::uint32_t>("bits::lists", starts.back());
    const std::span<std::uint32_t> all(offsets.data(), offsets.size());
    strips.resize(count);
    on_threads(device, "bits::list", count, [&](const auto& next) {
      for (std::int64_t strip = next(); strip < count; strip = next()) {
        strips[strip].offsets = all.subspan(starts[strip], starts[strip + 1] - starts[strip]);
        slices.list(queries, row_of(strip), row_of(strip + 1), strips[strip]);
      }
    });
  }
};

}  // namespace everypair::detail::cpu_bits
