// What a result's labels lose in its file.
#pragma once
#include <string>
#include <vector>

#include "everypair/io/output.hpp"

namespace everypair::detail {

// For a result that streams, `result` has the stream's shape and no columns.
std::vector<std::string> output_warnings(const std::string& path, const Result& result,
                                         const Presentation& presentation);

}  // namespace everypair::detail
