// The sites at which two sequences, or two allele profiles, can be compared.
#pragma once
#include "everypair/exec/device.hpp"
#include "everypair/jobs/search/searches.hpp"

namespace everypair::detail {

// Which sites each row knows. It needs no more of the rows, so parts carry it to `merge`.
class KnownSites {
 public:
  KnownSites(const Device& device, const Comparison& comparison);
  KnownSites(const Device& device, const State& saved);
  State save() const;

  // For pairs whose rows are listed in `i` and `j`; without `i`, there are `width` for each row. A j of -1 gives 0.
  Array count(const Array& i, const Array& j, std::int64_t width = 0) const;

 private:
  Device device_;
  std::int64_t always_ = 0;
  std::vector<BitRows> planes_;  // of the input and of the queries, in turn
};

std::unique_ptr<Fold> restore_with_sites(const Context& context, const State& recipe);

}  // namespace everypair::detail
