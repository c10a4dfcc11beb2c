// The K first of any number of entries, selected in bulk.
#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace everypair::detail {

// `Entry` has an `operator<` that puts the better first and leaves no ties, as (value, row number) does. What is kept
// then depends neither on the order of the offers nor on their grouping. An offer costs one comparison, and one that
// passes a constant amount more: entries pile up unsorted, and are cut back to K when there are twice as many.
template <class Entry>
class BestK {
 public:
  // `k` is at least 1. Memory is taken as entries come, so it may be far above their number.
  explicit BestK(std::int64_t k) : k_(k) {}

  void offer(const Entry& entry) {
    if (last_ && !(entry < *last_)) return;
    entries_.push_back(entry);
    if (std::ssize(entries_) - k_ >= std::max(k_, kLeastPile)) cut();
  }

  void offer(std::span<const Entry> entries) {
    for (const Entry& entry : entries) offer(entry);
  }

  // The K-th best so far, once there are K: whatever is worse need not be offered.
  const std::optional<Entry>& last() {
    cut();
    return last_;
  }

  // At most K, in no order. Valid until the next offer.
  std::span<const Entry> entries() {
    cut();
    return entries_;
  }

  // The same, best first.
  std::span<const Entry> sorted() {
    cut();
    std::sort(entries_.begin(), entries_.end());
    return entries_;
  }

  void clear() {
    entries_ = std::vector<Entry>();
    last_.reset();
  }

 private:
  static constexpr std::int64_t kLeastPile = 64;

  void cut() {
    if (std::ssize(entries_) < k_ || (std::ssize(entries_) == k_ && last_)) return;
    std::nth_element(entries_.begin(), entries_.begin() + (k_ - 1), entries_.end());
    entries_.resize(k_);
    last_ = entries_.back();
  }

  std::int64_t k_;
  std::vector<Entry> entries_;
  std::optional<Entry> last_;
};

}  // namespace everypair::detail
