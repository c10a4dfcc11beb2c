// The edges of a histogram's bins, as --edges gives them.
#pragma once
#include <string>
#include <vector>

namespace everypair::detail {

// From a list, lin:START:STOP:BINS or log:START:STOP:BINS. The job checks that they ascend.
std::vector<double> parse_edges(const std::string& typed);

}  // namespace everypair::detail
