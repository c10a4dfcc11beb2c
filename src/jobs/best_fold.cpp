// Keeps the best K keys. Their list is cut back to K after each filter, until K are below `keep`; then it only grows.
#include "everypair/jobs/best_fold.hpp"

#include <algorithm>

namespace everypair::detail {

// What filters and selections pass to each other on the device.
struct FilterState {
  Key filter_threshold;
  Key list_threshold;
  Counters counters[BestFold::kMostSamples + 1];  // a filter's own, so that one launch can reset them all
};

namespace {

struct ResetFilterState {
  FilterState* state;
  Key filter_threshold;
  Key list_threshold;
  std::uint64_t found;

  KOKKOS_FUNCTION void operator()(std::int64_t shard) const {
    for (Counters& counters : state->counters) {
      counters.not_finite[shard] = 0;
      if (shard == 0) counters.candidates = found;
    }
    if (shard != 0) return;
    state->filter_threshold = filter_threshold;
    state->list_threshold = list_threshold;
  }
};

struct CountBelow {
  const Key* keys;
  Key limit;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& count) const { count += keys[n] < limit ? 1 : 0; }
};

}  // namespace

BestFold::BestFold(const Device& device, std::int64_t k, const Key& limit, const std::optional<Key>& keep)
    : device_(device),
      k_(k),
      limit_(limit),
      keep_(keep),
      threshold_(limit),
      state_(device_.allocate<FilterState>("best::filter_state", 1)) {}

KeyArrays BestFold::arrays(std::int64_t first) const { return {list_.data() + first, spare_.data(), spare_.size()}; }

void BestFold::allocate(std::int64_t capacity) {
  capacity_ = capacity;
  reserve(std::min(k_, capacity) + capacity);
}

void BestFold::reserve(std::int64_t count) {
  if (count <= most_) return;
  const std::int64_t most = std::max(count, most_ + most_ / 2);
  const std::int64_t room = room_for_keys(most);
  spare_ = {};
  const auto longer = device_.allocate<Key>("best::keys", room);
  device_.copy(longer.data(), Place::device, list_.data(), Place::device, held_);
  list_ = longer;
  spare_ = device_.allocate<Key>("best::keys", room);
  most_ = most;
}

void BestFold::prepare(const Key& threshold, std::int64_t found, std::int64_t capacity) {
  reserve(held_ + capacity);
  samples_ = 0;
  device_.for_each("best::prepare", kCountShards,
                   ResetFilterState{state_.data(), threshold, threshold_, static_cast<std::uint64_t>(found)});
}

CandidateBuffer BestFold::candidates() const {
  return {&state_.data()->filter_threshold, arrays(held_).list, capacity_, state_.data()->counters + samples_};
}

void BestFold::tighten(std::int64_t place) {
  select_best(device_, {.arrays = arrays(held_),
                        .counters = state_.data()->counters + samples_++,
                        .capacity = capacity_,
                        .is_sample = true,
                        .k = place,
                        .keep = keep_.value_or(Key{}),
                        .threshold = &state_.data()->filter_threshold});
}

BestFold::Taken BestFold::admit(std::int64_t capacity) {
  const SelectPass pass{.arrays = arrays(),
                        .held = held_,
                        .counters = state_.data()->counters + samples_,
                        .capacity = capacity,
                        .k = k_,
                        .keep = keep_.value_or(Key{}),
                        .threshold = &state_.data()->list_threshold};
  const Sorted best = keeps_all() ? Sorted::nowhere : select_best(device_, pass);
  FilterState seen;
  device_.copy(&seen, Place::host, state_.data(), Place::device, 1);
  const Counters& counters = seen.counters[samples_];
  if (const std::int64_t count = pass.count(counters.candidates); count > 0) {
    threshold_ = seen.list_threshold;
    held_ = keeps_all() ? count : std::min(count, k_);
    settle(keeps_all() ? Sorted::nowhere : best);
  }
  return {seen.filter_threshold, static_cast<std::int64_t>(counters.candidates), counters.all_not_finite()};
}

void BestFold::settle(Sorted sorted) {
  if (sorted == Sorted::in_spare) std::swap(list_, spare_);
  sorted_ = sorted != Sorted::nowhere;
}

void BestFold::add(std::vector<Key> keys) {
  std::erase_if(keys, [&](const Key& key) { return threshold_ < key; });
  const std::int64_t count = std::ssize(keys);
  prepare(threshold_, count, count);
  device_.copy(arrays(held_).list, Place::device, keys.data(), Place::host, count);
  admit(count);
}

std::span<const Key> BestFold::sorted() {
  if (!sorted_) {
    settle(sort_keys(device_, arrays(), held_));
    if (keeps_all()) held_ = device_.add_up("best::count_kept", held_, CountBelow{list_.data(), *keep_});
    device_.fence();
  }
  return {arrays().list, static_cast<std::size_t>(held_)};
}

std::vector<Key> BestFold::download() {
  const std::span<const Key> best = sorted();
  std::vector<Key> keys(best.size());
  device_.copy(keys.data(), Place::host, best.data(), Place::device, std::ssize(best));
  return keys;
}

void BestFold::clear() {
  threshold_ = limit_;
  list_ = spare_ = {};
  most_ = held_ = 0;
  sorted_ = true;
}

}  // namespace everypair::detail
