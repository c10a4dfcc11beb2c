// Multi-index hashing (Norouzi, Punjani and Fleet, 2012) finds the pairs within a small Hamming distance without
// meeting the others. Take m disjoint runs of bits. Rows that differ in fewer than m (r + 1) bits differ in at most r
// bits of some run, so a table for each run, probed with the row's own bits and with all changes of up to r of them,
// names every partner.
//
// Bound by cache misses: one for each probe and one for each candidate. So both are taken in bulk.
#pragma once
#include <array>
#include <vector>

#include "everypair/kernels/bits/pairs.hpp"

namespace everypair::detail::cpu_bits {

struct IndexShape {
  std::int64_t tables = 0;
  int bits = 0;    // of a run
  int radius = 0;  // up to 2

  std::int64_t probes() const { return 1 + (radius > 0 ? bits : 0) + (radius > 1 ? bits * (bits - 1) / 2 : 0); }
  std::int64_t bytes(std::int64_t rows) const { return tables * 4 * (rows + (std::int64_t{1} << bits) + 2); }
};

class MultiIndex {
 public:
  MultiIndex(const BitPairs& pairs, IndexShape shape);

  // Each table once, from any threads, before all else.
  void fill(std::int64_t table);

  // The rows in the buckets that a query probes, going by a sample.
  double mean_candidates() const;

  // Calls `visit(pair)` once for each pair of the patch that passes the limit, in no order.
  template <class Visit>
  void scan(const Patch& patch, const Visit& visit) const {
    Probes probes;
    Candidates candidates;
    for (std::int64_t table = 0; table < shape_.tables; ++table) {
      const auto check = [&] {
        measure(candidates);
        for (const Candidate& near : candidates) {
          if (first_table_of(near) == table) visit(BitPair(pairs_, near.i, near.j, {near.distance, 0}));
        }
        candidates.clear();
      };
      for (std::int64_t row = patch.first_row; row < patch.end_row;) {
        row = probe(table, row, patch.end_row, probes);
        for (std::size_t done = 0; done < probes.size();) {
          done = gather(table, patch, probes, done, candidates);
          check();
        }
      }
    }
  }

 private:
  struct Table {
    std::vector<std::uint32_t> starts;  // of each bucket in `rows`
    std::vector<RowNumber> rows;        // ascending within a bucket
  };
  struct Probe {
    RowNumber row;
    std::uint32_t first;
    std::uint32_t end;
  };
  struct Candidate {
    RowNumber i;
    RowNumber j;
    std::uint32_t distance;
  };
  using Probes = std::vector<Probe>;
  using Candidates = std::vector<Candidate>;

  std::uint32_t bucket_of(const std::uint64_t* row, std::int64_t table) const;

  // These take a few hundred at a time, and return where to go on.
  std::int64_t probe(std::int64_t table, std::int64_t row, std::int64_t end_row, Probes& probes) const;
  std::size_t gather(std::int64_t table, const Patch& patch, const Probes& probes, std::size_t done,
                     Candidates& candidates) const;

  // Leaves those that pass the limit.
  void measure(Candidates& candidates) const;

  // Several tables may name a pair; it belongs to the first.
  std::int64_t first_table_of(const Candidate& near) const;

  const BitPairs& pairs_;
  IndexShape shape_;
  std::vector<std::uint32_t> changes_;
  std::vector<Table> tables_;
};

}  // namespace everypair::detail::cpu_bits
