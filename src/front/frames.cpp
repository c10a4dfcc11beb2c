// Checks --frame, and turns a frame's cell into a box.
#include "everypair/front/frames.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {

void check_has_frames(std::optional<std::int64_t> frame, const TableFile& table, const std::string& option) {
  if (frame && !table.trajectory()) {
    refuse("{} is for XYZ files and LAMMPS dumps, and this is a plain table", option);
  }
}

void doubt_query_cell(const TableFile& table, const TableFile& queries,
                      const std::function<void(const std::string&)>& warn) {
  const std::optional<PeriodicCell> cell = table.trajectory().value_or(TrajectoryInfo{}).cell;
  const std::optional<PeriodicCell> other = queries.trajectory().value_or(TrajectoryInfo{}).cell;
  if (!cell || !other || cell->vectors == other->vectors) return;
  warn("--box file takes the input's cell, but the queries have another; give --box the lengths that are meant");
}

PeriodicBox box_of_file(const TableFile& table, const std::string& path, std::span<const std::string> axes) {
  const std::optional<PeriodicCell> cell = table.trajectory().value_or(TrajectoryInfo{}).cell;
  if (!cell) {
    refuse(
        "--box file: {} has no cell, which is a Lattice of nine numbers in extended XYZ, or BOX BOUNDS in a LAMMPS "
        "dump; give --box its lengths",
        path);
  }
  std::vector<std::size_t> order;
  for (const std::string& name : axes) {
    order.push_back(std::string_view("xyz").find(to_lower(name.front())));
    if (order.back() == name.npos || (name.size() > 1 && name.substr(1) != "u")) {
      refuse("--box file: the position has the column {}, but the cell is in x, y and z; give --box its lengths",
             shown(name));
    }
  }
  std::vector<PeriodicBox::Vector> edges;
  for (std::size_t n = 0; n < order.size(); ++n) {
    if (!cell->is_periodic[order[n]]) continue;
    edges.push_back(cell->vectors[order[n]]);
    if (edges.back() == PeriodicBox::Vector{})
      refuse("--box file: the cell of {} has no length along {}; give --box its lengths", path, axes[n]);
  }
  if (edges.empty()) {
    refuse("--box file: {} says that no axis of the position is periodic; leave --box out, or give it lengths", path);
  }
  PeriodicBox whole(edges);
  if (!whole.is_skewed()) {
    std::vector<double> lengths(order.size());
    std::ranges::transform(order, lengths.begin(), [&](std::size_t axis) { return whole.lengths()[axis]; });
    return {lengths, static_cast<int>(axes.size())};
  }
  if (order != std::vector<std::size_t>{0, 1, 2}) {
    refuse("--box file: the cell of {} is triclinic, so the position must be x, y and z", path);
  }
  return whole;
}

}  // namespace everypair::detail
