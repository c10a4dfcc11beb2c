// What a front end tells a job that is to run in panels.
#pragma once
#include <functional>
#include <optional>

#include "everypair/plan/panel_grid.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

struct PanelOptions {
  // What the job may allocate. Where no layout fits, it takes the smallest.
  Needs room;

  std::optional<PanelLayout> layout{};  // that of a checkpoint
  bool must_pay = false;                // the whole job fits too, so panels are only for so many ranks
  bool spreads = true;        // there is about a block for each rank; else the layout does not go by the ranks
  bool spills = false;        // results by rows wait in a temporary file
  bool has_identity = false;  // which takes a pass over the rows

  // Whether an array lies in a read-only mapping of a file.
  std::function<bool(const Array&)> is_mapped{};
};

}  // namespace everypair::detail
