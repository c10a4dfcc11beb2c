// The tables and lists that `sum` reads.
#pragma once
#include <memory>

#include "everypair/api/sum_request.hpp"
#include "everypair/io/output.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

// Fields bear the command line's names.
struct SumReading {
  Input table;
  TableOptions options{};
  std::optional<Input> queries{};
  std::vector<std::string> query_columns{};
  std::optional<std::int64_t> query_frame{};
  std::optional<bool> query_header{};

  std::optional<std::string> skip_same{};
  std::optional<Input> skip{};
  std::optional<Input> skip_lower_index{};
  std::optional<Input> drop{};
  std::optional<Input> only{};
  std::optional<Input> pair_values{};
  std::optional<Input> times{};
  bool one_based = false;

  bool box_is_from_file = false;
  bool total = false;

  // As in SumInput.
  bool keeps_to_grid = false;
  const BackwardRequest* backward = nullptr;
  std::shared_ptr<DeviceColumns> device{};  // where an input has `columns`, which leaves no room for ids or groups
};

// Collective. Reads and binds, as `bind_sum` does. The labels go to `presentation`.
std::shared_ptr<const SumProblem> read_sum(const Call& call, SumRequest request, const SumReading& reading,
                                           Presentation& presentation);

}  // namespace everypair::detail
