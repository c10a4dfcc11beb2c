// Fills and probes the tables.
#include "everypair/kernels/bits/cpu/multi_index.hpp"

#include <bit>
#include <numeric>

namespace everypair::detail::cpu_bits {

MultiIndex::MultiIndex(const BitPairs& pairs, IndexShape shape)
    : pairs_(pairs), shape_(shape), changes_{0}, tables_(shape.tables) {
  for (int one = 0; one < shape.bits && shape.radius > 0; ++one) {
    changes_.push_back(1U << one);
    for (int other = 0; other < one && shape.radius > 1; ++other) changes_.push_back(1U << one | 1U << other);
  }
}

std::uint32_t MultiIndex::bucket_of(const std::uint64_t* row, std::int64_t table) const {
  const std::int64_t first = table * shape_.bits;
  const int shift = static_cast<int>(first % 64);
  std::uint64_t bits = row[first / 64] >> shift;
  if (shift + shape_.bits > 64) bits |= row[first / 64 + 1] << (64 - shift);
  return static_cast<std::uint32_t>(bits) & ((1U << shape_.bits) - 1);
}

void MultiIndex::fill(std::int64_t table) {
  auto& [starts, rows] = tables_[table];
  const BitSide& input = pairs_.input;
  starts.assign((std::size_t{1} << shape_.bits) + 2, 0);
  rows.resize(input.rows);
  for (std::int64_t row = 0; row < input.rows; ++row) ++starts[bucket_of(input.bits[row], table) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (RowNumber row = 0; row < input.rows; ++row) rows[starts[bucket_of(input.bits[row], table) + 1]++] = row;
}

double MultiIndex::mean_candidates() const {
  constexpr std::int64_t kSample = 509;
  std::int64_t candidates = 0;
  Probes probes;
  for (std::int64_t table = 0; table < shape_.tables; ++table) {
    for (std::int64_t k = 0; k < kSample; ++k) {
      const std::int64_t row = pairs_.queries.rows * k / kSample;
      probe(table, row, row + 1, probes);
      for (const Probe& one : probes) candidates += one.end - one.first;
    }
  }
  return static_cast<double>(candidates) / kSample;
}

std::int64_t MultiIndex::probe(std::int64_t table, std::int64_t row, std::int64_t end_row, Probes& probes) const {
  constexpr std::int64_t kAtOnce = 256;
  end_row = std::min(end_row, row + ceil_div(kAtOnce, std::ssize(changes_)));
  probes.resize((end_row - row) * changes_.size());
  const auto& [starts, rows] = tables_[table];
  Probe* next = probes.data();
  for (; row < end_row; ++row) {
    const std::uint32_t own = bucket_of(pairs_.queries.bits[row], table);
    for (const std::uint32_t change : changes_) {
      const std::uint32_t bucket = own ^ change;
      *next = {static_cast<RowNumber>(row), starts[bucket], starts[bucket + 1]};
      __builtin_prefetch(rows.data() + next->end - (next->end > 0 ? 1 : 0));
      ++next;
    }
  }
  // Apart, since a store whose place depends on a miss would hold up the loads after it.
  next = probes.data();
  for (const Probe one : probes) {
    *next = one;
    next += one.first < one.end ? 1 : 0;
  }
  probes.resize(next - probes.data());
  return end_row;
}

std::size_t MultiIndex::gather(std::int64_t table, const Patch& patch, const Probes& probes, std::size_t done,
                               Candidates& candidates) const {
  constexpr std::size_t kAtOnce = 256;
  const RowNumber* const rows = tables_[table].rows.data();
  for (; done < probes.size() && candidates.size() < kAtOnce; ++done) {
    const Probe one = probes[done];
    const std::int64_t first_column = patch.first_column_of(one.row);
    for (std::uint32_t place = one.end; place > one.first && rows[place - 1] >= first_column; --place) {
      const RowNumber j = rows[place - 1];
      if (j >= patch.end_column) continue;
      __builtin_prefetch(pairs_.input.bits[j]);
      candidates.push_back({one.row, j, 0});
    }
  }
  return done;
}

void MultiIndex::measure(Candidates& candidates) const {
  std::size_t kept = 0;
  for (const Candidate one : candidates) {
    const std::uint32_t distance = pairs_.overlap(one.i, one.j).distance;
    if (distance <= pairs_.max_score && pairs_.admits(one.i, one.j)) candidates[kept++] = {one.i, one.j, distance};
  }
  candidates.resize(kept);
}

std::int64_t MultiIndex::first_table_of(const Candidate& near) const {
  const std::uint64_t* const a = pairs_.queries.bits[near.i];
  const std::uint64_t* const b = pairs_.input.bits[near.j];
  std::int64_t table = 0;
  while (std::popcount(bucket_of(a, table) ^ bucket_of(b, table)) > shape_.radius) ++table;
  return table;
}

}  // namespace everypair::detail::cpu_bits
