// A fold of counters that merge by addition: one for each row, or for each bin.
#pragma once
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/bit_job.hpp"
#include "everypair/kernels/bits/fold_steps.hpp"

namespace everypair::detail {

template <class Count>
class CounterFold : public Fold {
 public:
  // No counter can pass `most`.
  CounterFold(const ExecutionSpace& space, std::int64_t size, std::int64_t most)
      : space_(space), counts_("everypair::bits::counts", size), most_(most) {}

  Count* data() const { return counts_.data(); }

  State save() final {
    const Array all = on_host();
    std::vector<RowNumber> places;
    std::vector<Count> counts;
    RowNumber place = 0;
    for (const Count count : all.as<const Count>()) {
      if (count > 0) {
        places.push_back(place);
        counts.push_back(count);
      }
      ++place;
    }
    return {{"places", Array(std::move(places))}, {"counts", Array(std::move(counts))}};
  }

  void absorb(const State& saved) final {
    const Array& places = saved_places(saved, size());
    const Array& counts = entry(saved, "counts", places.size());
    for (const Count count : counts.as<const Count>()) {
      if (count > static_cast<Count>(most_)) refuse("the saved state has a count that cannot be");
    }
    const auto where = to_device<RowNumber>(space_, "bits::saved_places", places);
    const auto more = to_device<Count>(space_, "bits::saved_counts", counts);
    for_each_place(space_, "absorb_counts", places.size(), AddAtPlaces<Count>{data(), where.data(), more.data()});
    space_.fence();
  }

  void clear() final { Kokkos::deep_copy(space_, counts_, Count{0}); }

 protected:
  const ExecutionSpace& space() const { return space_; }
  std::int64_t size() const { return static_cast<std::int64_t>(counts_.size()); }
  std::int64_t most() const { return most_; }
  Array on_host() const { return to_host(space_, counts_); }

  Array count_column() const {
    const Array all = on_host();
    const auto counts = all.as<const Count>();
    return Array(std::vector<std::int64_t>(counts.begin(), counts.end()));
  }

 private:
  ExecutionSpace space_;
  Buffer<Count> counts_;
  std::int64_t most_;
};

}  // namespace everypair::detail
