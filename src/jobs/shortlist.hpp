// The best candidates so far, in device memory, and what a new one must beat.
#pragma once
#include <span>

#include "everypair/jobs/context.hpp"
#include "everypair/kernels/rows/selection.hpp"

namespace everypair::detail {

struct ShortlistBoard;

// Filters write their survivors to the end of the list and read their threshold from the device. So `begin`, any
// samples and the filter proper follow each other there, and the host first waits in `take`.
class Shortlist {
 public:
  static constexpr int kMostSamples = 4;  // between `begin` and `take`

  struct Taken {
    Candidate threshold;  // under which the filter ran
    std::int64_t found;
    std::int64_t nans;
  };

  // Keeps the best `k`, or all that are better than `keep` where those are more. Nothing worse than `limit` comes.
  Shortlist(const Device& device, std::int64_t k, const Candidate& limit, const Candidate& keep);

  // Gives each filter room for `capacity` survivors.
  void allocate(std::int64_t capacity);

  // Nothing worse than this can be in the result.
  const Candidate& threshold() const { return threshold_; }

  void begin(const Candidate& threshold) { prepare(threshold, 0, capacity_); }

  // For the next filter.
  FilterTarget filter_target() const;

  // Tightens the filters' threshold to this place among the last one's survivors, and forgets them.
  void tighten(std::int64_t place);

  // Adds the last filter's survivors, unless it found more than its capacity.
  Taken take();

  // From host memory.
  void add(std::span<const Candidate> candidates);

  // Best first, in device memory, until the list changes.
  std::span<const Candidate> sorted();

  // The same in host memory.
  std::vector<Candidate> download();

  void clear();

 private:
  // The threshold has then reached `keep_`, and stays there.
  bool keeps_all() const { return !(keep_ < threshold_); }
  CandidateArrays arrays(std::int64_t first = 0) const;
  void reserve(std::int64_t count);
  void prepare(const Candidate& threshold, std::int64_t found, std::int64_t capacity);
  Taken admit(std::int64_t capacity);
  void settle(Sorted sorted);

  Device device_;
  std::int64_t k_;
  Candidate limit_;
  Candidate keep_;
  Candidate threshold_;
  std::int64_t capacity_ = 0;
  int samples_ = 0;

  Buffer<ShortlistBoard> board_;
  Buffer<Candidate> list_;
  Buffer<Candidate> spare_;
  std::int64_t most_ = 0;  // candidates for which the arrays have room
  std::int64_t held_ = 0;
  bool sorted_ = true;
};

}  // namespace everypair::detail
