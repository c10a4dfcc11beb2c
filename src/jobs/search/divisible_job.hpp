// A search with one reducer that can run in panels, and whose fold ranks may split where it is by rows.
#pragma once
#include "everypair/jobs/search/panel_job.hpp"
#include "everypair/jobs/search/search_job.hpp"

namespace everypair::detail {

class DivisibleJob final : public ReducerJob {
 public:
  DivisibleJob(const Device& device, const Comparison& comparison, const ReducerSetup& setup, PanelReducer panels)
      : ReducerJob(device, comparison, setup), panels_(std::move(panels)) {
    panels_.fold_needs = setup.needs;
  }

  RowFold* row_fold() override { return dynamic_cast<RowFold*>(&fold()); }

  std::unique_ptr<Job> in_panels(Ranks& ranks, const PanelOptions& options) const override {
    return make_panel_job(device_, comparison_, options_, panels_, ranks, options);
  }

 private:
  PanelReducer panels_;
};

}  // namespace everypair::detail
