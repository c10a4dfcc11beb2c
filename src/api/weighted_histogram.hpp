// everypair::histogram with a weight: the sums of a pair formula over each bin's pairs.
#pragma once
#include "everypair/api/calls.hpp"
#include "everypair/jobs/points.hpp"

namespace everypair {

struct Weight {
  std::string formula;  // the points' axes are x, y and z, or if there are more x1, x2, ...
  std::map<std::string, double> set{};
  std::vector<NamedColumn> columns{};  // with a row for each point
  std::vector<NamedColumn> query_columns{};
};

struct WeightedCounts : Counts {
  Kokkos::View<double**, Kokkos::LayoutLeft, MemorySpace> values;  // bins x outputs
  std::vector<std::string> names;                                  // of the outputs
};

namespace detail {
WeightedCounts weighted_histogram(const Context& context, const Points& input, const PointOptions& options,
                                  const Weight& weight, const char* headers);
}

inline WeightedCounts histogram(const Context& context, const Points& input, const PointOptions& options,
                                const Weight& weight) {
  return detail::weighted_histogram(context, input, options, weight, EVERYPAIR_INSTALLED_HEADERS);
}

}  // namespace everypair
