// What `info` says of the files that everypair wrote.
#pragma once
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace everypair::detail {

// Names and values, in the order to show them.
using Description = std::vector<std::pair<std::string, std::string>>;

// Of an HDF5 result, a part or a checkpoint; nothing for any other file. Refuses one that is damaged.
std::optional<Description> describe_own_file(const std::string& path);

// The versions of the libraries that read and write files.
Description describe_file_libraries();

}  // namespace everypair::detail
