// A fold of counters that merge by addition: one for each row, or for each bin.
#pragma once
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/search_job.hpp"
#include "everypair/sweep/row_fold.hpp"

namespace everypair::detail {

template <class Count>
class CounterFold : public ReducerFold {
 public:
  // No counter can pass `most`.
  CounterFold(const Device& device, std::int64_t size, std::int64_t most)
      : device_(device), counts_(device.zeros<Count>("search::counts", size)), most_(most) {}

  Count* data() const { return counts_.data(); }

  State save() final { return save_places({0, size()}); }

  State save_places(RowRange range) const {
    const Array all = device_.download(counts_.array().slice(range.first, range.count()));
    std::vector<RowNumber> places;
    std::vector<Count> counts;
    auto place = static_cast<RowNumber>(range.first);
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
    const Array where = device_.upload("search::saved_places", places);
    const Array more = device_.upload("search::saved_counts", counts);
    device_.for_each("search::absorb_counts", places.size(),
                     AddAtPlaces<Count>{data(), where.data_if<RowNumber>(), more.data_if<Count>()});
    device_.fence();
  }

  void clear() final { device_.clear(counts_); }

 protected:
  const Device& device() const { return device_; }
  std::int64_t size() const { return counts_.size(); }
  std::int64_t most() const { return most_; }
  Array on_host() const { return device_.download(counts_.array()); }

  Array count_column() const { return count_column({0, size()}); }

  Array count_column(RowRange range) const {
    const auto wide = device_.allocate<std::int64_t>("search::count_column", range.count());
    device_.for_each("search::list_counts", range.count(), ListCounts<Count>{data() + range.first, wide.data()});
    return wide.array();
  }

 private:
  Device device_;
  Buffer<Count> counts_;
  std::int64_t most_;
};

}  // namespace everypair::detail
