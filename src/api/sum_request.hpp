// Turns a SumRequest and its tables into a problem for the sum's job.
#pragma once
#include <span>

#include "everypair/api/products.hpp"
#include "everypair/api/sum_backward.hpp"
#include "everypair/core/periodic_box.hpp"
#include "everypair/core/table.hpp"

namespace everypair::detail {

// In the order of Mirror and of Reduce.
inline const std::vector<std::string> kMirrorNames{"swap", "minus", "plus"};
inline const std::vector<std::string> kReduceNames{"sum", "min", "max", "logsumexp"};

// Where a sum's values come from. Its functions are collective.
struct SumInput {
  TableHeader table;
  std::optional<TableHeader> queries{};

  // These columns of `table` or `queries`, as doubles on the host, or as `device` has adopted them. Called once for
  // each, the table first.
  std::function<Table(const TableHeader&, const std::vector<int>&)> read{};

  // Where set, adds the lists that are checked against the problem's sizes as they are read.
  std::function<void(SumProblem&)> read_lists{};

  // Where set, gives the box for these axes, in place of the request.
  std::function<PeriodicBox(std::span<const std::string>)> cell{};

  bool totals_only = false;    // forces and gradients by columns are checked, but not computed
  bool as_typed = false;       // nothing is regrouped, so that no pair's value depends on the other rows
  bool keeps_to_grid = false;  // no spatial plan or product of positions, as in the run that a checkpoint is from
  Weights times{};
  const BackwardRequest* backward = nullptr;
  std::shared_ptr<DeviceColumns> device{};  // as `on_device_or_host` gives it
};

// Refuses what is wrong with the request whatever the tables, and parses its formula, unless that was this thread's
// last. The result lasts until the thread's next call.
const PairFunction& check_sum(const Call& call, const SumRequest& request);

// Collective. Binds the function that `check_sum` gave, reads the columns that it uses, and gets its kernel. Starts no
// Kokkos, and uses none without the input's `device`. Returns null where the call only compiles.
std::shared_ptr<const SumProblem> bind_sum(const Call& call, const SumRequest& request, const PairFunction& function,
                                           const SumInput& input);

}  // namespace everypair::detail
