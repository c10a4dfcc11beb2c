// The lists of a spatial plan, compiled for the processor's vectors.
#include "everypair/kernels/sum/cpu/near_lists.hpp"

namespace everypair::detail {

void measure_lists(const Device& device, const MeasureLists& pass, std::int64_t clusters) {
  device.for_each<DynamicSchedule>("sum::measure_lists", clusters, OverLanes<Lanes<double>, MeasureLists>{pass});
}

void fill_lists(const Device& device, const FillLists& pass, std::int64_t clusters) {
  device.for_each<DynamicSchedule>("sum::fill_lists", clusters, OverLanes<Lanes<double>, FillLists>{pass});
}

}  // namespace everypair::detail
