// Binds the formula that weighs a histogram's pairs. It knows its columns before any is read, so that one pass over a
// table can read them with the points.
#pragma once
#include "everypair/api/sum_request.hpp"
#include "everypair/jobs/points/formula.hpp"

namespace everypair::detail {

struct SharedSettings {
  std::map<std::string, double> of_distance;
  std::map<std::string, double> of_weight;
};

// Each formula gets the settings that it names, and the weight also those that neither does, to refuse them.
SharedSettings share_settings(const Call& call, const std::map<std::string, double>& settings,
                              const std::string& distance, const std::string& weight);

class WeightBinding {
 public:
  // The request has the formula, its settings and the position. Of `input`, only the headers are used.
  WeightBinding(const Call& call, SumRequest request, const SumInput& input, bool on_sky);

  // Those that `bind` will ask for.
  std::vector<int> columns(bool of_queries) const;

  // Of the columns that it reads for themselves, as q in q_j.
  std::vector<std::string> names_read() const;

  // Collective. Takes the cell from `input` unless the formula uses it. Null where the call only compiles.
  std::shared_ptr<const PairWeight> bind(SumInput& input) const;

 private:
  Call call_;
  SumRequest request_;
  PairFunction function_;
  PairBinding binding_;
};

}  // namespace everypair::detail
