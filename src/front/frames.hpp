// What the options --frame and --box file ask of XYZ files and LAMMPS dumps.
#pragma once
#include <span>
#include <string>
#include <vector>

#include "everypair/io/table_file.hpp"

namespace everypair::detail {

// Refuses a frame that `option` chose of a file that has none.
void check_has_frames(std::optional<std::int64_t> frame, const TableFile& table, const std::string& option = "--frame");

// The length of the table's cell along each of these columns; infinite where it is not periodic.
std::vector<double> cell_lengths(const TableFile& table, const std::string& path, std::span<const std::string> axes);

}  // namespace everypair::detail
