// The list is cut back to K after each filter, until K candidates are better than `keep`; from then on it only grows.
#include "everypair/jobs/shortlist.hpp"

#include <algorithm>

namespace everypair::detail {

struct ShortlistBoard {
  Candidate filter_threshold;
  Candidate list_threshold;
  Counters counters[Shortlist::kMostSamples + 1];  // a filter's own, so that one launch can reset them all
};

namespace {

struct PrepareBoard {
  ShortlistBoard* board;
  Candidate filter_threshold;
  Candidate list_threshold;
  std::uint64_t found;

  KOKKOS_FUNCTION void operator()(int shard) const {
    for (Counters& counters : board->counters) {
      counters.not_finite[shard] = 0;
      if (shard == 0) counters.survivors = found;
    }
    if (shard != 0) return;
    board->filter_threshold = filter_threshold;
    board->list_threshold = list_threshold;
  }
};

struct CountBetter {
  const Candidate* candidates;
  Candidate limit;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& count) const { count += candidates[n] < limit ? 1 : 0; }
};

}  // namespace

Shortlist::Shortlist(const ExecutionSpace& space, std::int64_t k, const Candidate& limit, const Candidate& keep)
    : space_(space),
      k_(k),
      limit_(limit),
      keep_(keep),
      threshold_(limit),
      board_(detail::allocate<std::uint8_t>("top::board", sizeof(ShortlistBoard))) {}

ShortlistBoard* Shortlist::board() const { return reinterpret_cast<ShortlistBoard*>(board_.data()); }

CandidateArrays Shortlist::arrays(std::int64_t first) const {
  return {reinterpret_cast<Candidate*>(list_.data()) + first, reinterpret_cast<Candidate*>(spare_.data()),
          static_cast<std::int64_t>(spare_.size() / sizeof(Candidate))};
}

void Shortlist::allocate(std::int64_t capacity) {
  capacity_ = capacity;
  reserve(std::min(k_, capacity) + capacity);
}

void Shortlist::reserve(std::int64_t count) {
  if (count <= most_) return;
  const std::int64_t most = std::max(count, most_ + most_ / 2);
  const auto bytes = static_cast<std::int64_t>(room_for_candidates(most) * sizeof(Candidate));
  spare_ = {};
  const auto longer = detail::allocate<std::uint8_t>("top::candidates", bytes);
  copy_elements<MemorySpace, MemorySpace>(space_, reinterpret_cast<Candidate*>(longer.data()), arrays().list, held_);
  list_ = longer;
  spare_ = detail::allocate<std::uint8_t>("top::candidates", bytes);
  most_ = most;
}

void Shortlist::prepare(const Candidate& threshold, std::int64_t found, std::int64_t capacity) {
  reserve(held_ + capacity);
  samples_ = 0;
  Kokkos::parallel_for("everypair::top::prepare", Kokkos::RangePolicy<ExecutionSpace>(space_, 0, kCountShards),
                       PrepareBoard{board(), threshold, threshold_, static_cast<std::uint64_t>(found)});
}

FilterTarget Shortlist::filter_target() const {
  return {&board()->filter_threshold, arrays(held_).list, capacity_, board()->counters + samples_};
}

void Shortlist::tighten(std::int64_t place) {
  select_best(space_, {.arrays = arrays(held_),
                       .counters = board()->counters + samples_++,
                       .capacity = capacity_,
                       .any_will_do = true,
                       .k = place,
                       .keep = keep_,
                       .threshold = &board()->filter_threshold});
}

Shortlist::Taken Shortlist::take() { return admit(capacity_); }

Shortlist::Taken Shortlist::admit(std::int64_t capacity) {
  const SelectPass pass{.arrays = arrays(),
                        .held = held_,
                        .counters = board()->counters + samples_,
                        .capacity = capacity,
                        .k = k_,
                        .keep = keep_,
                        .threshold = &board()->list_threshold};
  const Sorted best = keeps_all() ? Sorted::nowhere : select_best(space_, pass);
  ShortlistBoard seen;
  copy_elements<Kokkos::HostSpace, MemorySpace>(space_, &seen, board(), 1);
  const Counters& counters = seen.counters[samples_];
  if (const std::int64_t count = pass.count(counters.survivors); count > 0) {
    threshold_ = seen.list_threshold;
    held_ = keeps_all() ? count : std::min(count, k_);
    settle(keeps_all() ? Sorted::nowhere : best);
  }
  return {seen.filter_threshold, static_cast<std::int64_t>(counters.survivors), counters.all_not_finite()};
}

void Shortlist::settle(Sorted sorted) {
  if (sorted == Sorted::in_spare) std::swap(list_, spare_);
  sorted_ = sorted != Sorted::nowhere;
}

void Shortlist::add(std::span<const Candidate> candidates) {
  const std::int64_t count = std::ssize(candidates);
  prepare(threshold_, count, count);
  copy_elements<MemorySpace, Kokkos::HostSpace>(space_, arrays(held_).list, candidates.data(), count);
  admit(count);
}

std::span<const Candidate> Shortlist::sorted() {
  if (!sorted_) {
    settle(sort_candidates(space_, arrays(), held_));
    if (keeps_all()) {
      using Entries = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;
      Kokkos::parallel_reduce("everypair::top::count_kept", Entries(space_, 0, held_),
                              CountBetter{arrays().list, keep_}, held_);
    }
    space_.fence();
  }
  return {arrays().list, static_cast<std::size_t>(held_)};
}

std::vector<Candidate> Shortlist::download() {
  const std::span<const Candidate> best = sorted();
  std::vector<Candidate> candidates(best.size());
  copy_elements<Kokkos::HostSpace, MemorySpace>(space_, candidates.data(), best.data(), std::ssize(best));
  return candidates;
}

void Shortlist::clear() {
  threshold_ = limit_;
  list_ = spare_ = {};
  most_ = held_ = 0;
  sorted_ = true;
}

}  // namespace everypair::detail
