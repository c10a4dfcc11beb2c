// The options that concern XYZ files and LAMMPS dumps: --frame, and --box file.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "everypair/cli/arguments.hpp"
#include "everypair/cli/command.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

Option frame_option();

// -1 is the last.
std::optional<std::int64_t> frame_of(const Arguments& arguments, const std::string& option = "--frame");

// Refuses that option where it was given for a file that has no frames.
void check_has_frames(const Arguments& arguments, const TableFile& table, const std::string& option = "--frame");

// The length of the table's cell along each of these columns; infinite where it is not periodic.
std::vector<double> cell_lengths(const TableFile& table, const std::string& path, std::span<const std::string> axes);

}  // namespace everypair::detail
