// The best K keys so far, in device memory: the fold of `top` and `closest`, which add how they are saved and shown.
#pragma once
#include <optional>
#include <span>

#include "everypair/kernels/reducers/selection.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

struct FilterState;

// A filter is a kernel that appends the keys within a threshold to `candidates()`. It reads the threshold from device
// memory, so `begin`, any samples and the full filter follow each other there, and the host first waits in `take`.
class BestFold : public Fold {
 public:
  static constexpr int kMostSamples = 4;  // between `begin` and `take`

  struct Taken {
    Key threshold;  // under which the filter ran
    std::int64_t found;
    std::int64_t nans;
  };

  // Keeps the best `k`, or all that are below `keep` where those are more, and none above `limit`.
  BestFold(const Device& device, std::int64_t k, const Key& limit, const std::optional<Key>& keep = {});

  std::int64_t k() const { return k_; }

  // Gives each filter room for `capacity` candidates.
  void allocate(std::int64_t capacity);

  // No key above this can be in the result.
  const Key& threshold() const { return threshold_; }

  void begin(const Key& threshold) { prepare(threshold, 0, capacity_); }

  // For the next filter.
  CandidateBuffer candidates() const;

  // Takes the last filter for a sample: lowers the filters' threshold to its candidate at this place, counted from 1,
  // and drops its candidates.
  void tighten(std::int64_t place);

  // Adds the last filter's candidates, unless it found more than its capacity.
  Taken take() { return admit(capacity_); }

  // Best first, in device memory, until the list changes.
  std::span<const Key> sorted();

  void clear() override;
  void finish() override { sorted(); }

 protected:
  const Device& device() const { return device_; }

  void add(std::vector<Key> keys);

  // Best first.
  std::vector<Key> download();

 private:
  // The threshold has then reached `keep_`, and stays there.
  bool keeps_all() const { return keep_ && !(*keep_ < threshold_); }
  KeyArrays arrays(std::int64_t first = 0) const;
  void reserve(std::int64_t count);
  void prepare(const Key& threshold, std::int64_t found, std::int64_t capacity);
  Taken admit(std::int64_t capacity);
  void settle(Sorted sorted);

  Device device_;
  std::int64_t k_;
  Key limit_;
  std::optional<Key> keep_;
  Key threshold_;
  std::int64_t capacity_ = 0;
  int samples_ = 0;

  Buffer<FilterState> state_;
  Buffer<Key> list_;
  Buffer<Key> spare_;
  std::int64_t most_ = 0;  // keys for which the arrays have room
  std::int64_t held_ = 0;
  bool sorted_ = true;
};

}  // namespace everypair::detail
