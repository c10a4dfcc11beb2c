// Checks --frame, and turns a frame's cell into the lengths of a box.
#include "everypair/front/frames.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

// Programs that compute a cell from its angles leave a rounding error where a right angle gives 0.
bool is_rectangular(const PeriodicCell& cell) {
  constexpr double kRounding = 1e-14;
  for (int vector = 0; vector < 3; ++vector) {
    const std::array<double, 3>& edge = cell.vectors[vector];
    const double skew = std::hypot(edge[(vector + 1) % 3], edge[(vector + 2) % 3]);
    if (cell.is_periodic[vector] && skew > kRounding * std::abs(edge[vector])) return false;
  }
  return true;
}

}  // namespace

void check_has_frames(std::optional<std::int64_t> frame, const TableFile& table, const std::string& option) {
  if (frame && !table.trajectory()) {
    refuse("{} is for XYZ files and LAMMPS dumps, and this is a plain table", option);
  }
}

std::vector<double> cell_lengths(const TableFile& table, const std::string& path, std::span<const std::string> axes) {
  const std::optional<PeriodicCell> cell = table.trajectory().value_or(TrajectoryInfo{}).cell;
  if (!cell) {
    refuse(
        "--box file: {} has no cell, which is a Lattice of nine numbers in extended XYZ, or BOX BOUNDS in a LAMMPS "
        "dump; give --box its lengths",
        path);
  }
  if (!is_rectangular(*cell)) {
    refuse("--box file: the cell of {} is triclinic, and a box must have its edges along x, y and z", path);
  }
  std::vector<double> lengths;
  for (const std::string& name : axes) {
    const std::size_t axis = std::string_view("xyz").find(to_lower(name.front()));
    if (axis == name.npos || (name.size() > 1 && name.substr(1) != "u")) {
      refuse("--box file: the position has the column {}, but the cell is in x, y and z; give --box its lengths",
             shown(name));
    }
    lengths.push_back(cell->is_periodic[axis] ? std::abs(cell->vectors[axis][axis]) : INFINITY);
    if (lengths.back() == 0)
      refuse("--box file: the cell of {} has no length along {}; give --box its lengths", path, name);
  }
  if (std::ranges::all_of(lengths, [](double length) { return std::isinf(length); })) {
    refuse("--box file: {} says that no axis of the position is periodic; leave --box out, or give it lengths", path);
  }
  return lengths;
}

}  // namespace everypair::detail
