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

  KOKKOS_FUNCTION void operator()(std::int64_t shard) const {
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

Shortlist::Shortlist(const Device& device, std::int64_t k, const Candidate& limit, const Candidate& keep)
    : device_(device),
      k_(k),
      limit_(limit),
      keep_(keep),
      threshold_(limit),
      board_(device_.allocate<ShortlistBoard>("top::board", 1)) {}

CandidateArrays Shortlist::arrays(std::int64_t first) const {
  return {list_.data() + first, spare_.data(), spare_.size()};
}

void Shortlist::allocate(std::int64_t capacity) {
  capacity_ = capacity;
  reserve(std::min(k_, capacity) + capacity);
}

void Shortlist::reserve(std::int64_t count) {
  if (count <= most_) return;
  const std::int64_t most = std::max(count, most_ + most_ / 2);
  const std::int64_t room = room_for_candidates(most);
  spare_ = {};
  const auto longer = device_.allocate<Candidate>("top::candidates", room);
  device_.copy(longer.data(), Place::device, list_.data(), Place::device, held_);
  list_ = longer;
  spare_ = device_.allocate<Candidate>("top::candidates", room);
  most_ = most;
}

void Shortlist::prepare(const Candidate& threshold, std::int64_t found, std::int64_t capacity) {
  reserve(held_ + capacity);
  samples_ = 0;
  device_.for_each("top::prepare", kCountShards,
                   PrepareBoard{board_.data(), threshold, threshold_, static_cast<std::uint64_t>(found)});
}

FilterTarget Shortlist::filter_target() const {
  return {&board_.data()->filter_threshold, arrays(held_).list, capacity_, board_.data()->counters + samples_};
}

void Shortlist::tighten(std::int64_t place) {
  select_best(device_, {.arrays = arrays(held_),
                        .counters = board_.data()->counters + samples_++,
                        .capacity = capacity_,
                        .any_will_do = true,
                        .k = place,
                        .keep = keep_,
                        .threshold = &board_.data()->filter_threshold});
}

Shortlist::Taken Shortlist::take() { return admit(capacity_); }

Shortlist::Taken Shortlist::admit(std::int64_t capacity) {
  const SelectPass pass{.arrays = arrays(),
                        .held = held_,
                        .counters = board_.data()->counters + samples_,
                        .capacity = capacity,
                        .k = k_,
                        .keep = keep_,
                        .threshold = &board_.data()->list_threshold};
  const Sorted best = keeps_all() ? Sorted::nowhere : select_best(device_, pass);
  ShortlistBoard seen;
  device_.copy(&seen, Place::host, board_.data(), Place::device, 1);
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
  device_.copy(arrays(held_).list, Place::device, candidates.data(), Place::host, count);
  admit(count);
}

std::span<const Candidate> Shortlist::sorted() {
  if (!sorted_) {
    settle(sort_candidates(device_, arrays(), held_));
    if (keeps_all()) held_ = device_.add_up("top::count_kept", held_, CountBetter{list_.data(), keep_});
    device_.fence();
  }
  return {arrays().list, static_cast<std::size_t>(held_)};
}

std::vector<Candidate> Shortlist::download() {
  const std::span<const Candidate> best = sorted();
  std::vector<Candidate> candidates(best.size());
  device_.copy(candidates.data(), Place::host, best.data(), Place::device, std::ssize(best));
  return candidates;
}

void Shortlist::clear() {
  threshold_ = limit_;
  list_ = spare_ = {};
  most_ = held_ = 0;
  sorted_ = true;
}

}  // namespace everypair::detail
