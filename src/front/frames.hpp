// What the options --frame and --box file ask of XYZ files and LAMMPS dumps.
#pragma once
#include <span>
#include <string>

#include "everypair/core/periodic_box.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

// Refuses a frame that `option` chose of a file that has none.
void check_has_frames(std::optional<std::int64_t> frame, const TableFile& table, const std::string& option = "--frame");

// Warns where the queries have a cell that is not the table's.
void doubt_query_cell(const TableFile& table, const TableFile& queries,
                      const std::function<void(const std::string&)>& warn);

// The table's cell, in the order of these columns.
PeriodicBox box_of_file(const TableFile& table, const std::string& path, std::span<const std::string> axes);

}  // namespace everypair::detail
