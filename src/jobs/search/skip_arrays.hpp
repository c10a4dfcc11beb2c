// The arrays behind a search's Skips, for any source.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/jobs/search/searches.hpp"
#include "everypair/kernels/skips.hpp"

namespace everypair::detail {

class SkipArrays {
 public:
  // Refuses groups and pairs that do not fit the rows.
  explicit SkipArrays(const Comparison& comparison);

  std::int64_t bytes() const { return 8 * (input_groups_.size() + query_groups_.size() + listed_.size()); }
  void upload(const Device& device);

  // Kernels may follow its pointers after `upload`.
  Skips view() const;

  // Empty where nothing is skipped.
  State identity(const Device& device) const;

 private:
  bool own_row_;
  bool has_two_groups_;
  Array input_groups_;
  Array query_groups_;  // empty in one set
  Array listed_;
};

// Makes the skips of one set those among these of its rows, numbered in this order, or between `queries` and them.
void restrict_skips(const Device& device, std::span<const RowNumber> rows, std::span<const RowNumber> queries,
                    Comparison& comparison);

}  // namespace everypair::detail
