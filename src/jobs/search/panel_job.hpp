// A search in panels: one block at a time is an ordinary job, whose fold is renumbered into that of the whole.
#pragma once
#include <functional>

#include "everypair/core/ranks.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/jobs/panels.hpp"
#include "everypair/jobs/search/searches.hpp"

namespace everypair::detail {

// What panels need to know of a reducer.
struct PanelReducer {
  // The job of a block. Its fold is saved, and never finished.
  std::function<std::unique_ptr<Job>(const Context&, const Comparison&)> make_job;

  // The empty fold of the whole. One by rows is as SpilledFold::MakeFold has it, and may ask for its rows' own scores.
  std::function<std::unique_ptr<Fold>(RowRange rows, bool will_finish, const std::function<Array()>& own_scores)>
      make_fold;

  // Turns what the fold of a block's job saved into a state of the whole. From any thread.
  std::function<State(const State& saved, const PanelBlock& block)> renumber;

  // Of a fold by rows: two such states as one. From any thread.
  std::function<State(const State&, const State&)> merge;

  // Optional. From what the whole saved of a piece, a state for the block's fold that spares it what can no longer
  // matter. The piece's rows lie `shift` further on in the block.
  std::function<State(const State& saved, const PanelBlock& block, std::int64_t shift)> bound;

  std::int64_t row_bytes = 0;  // of a fold by rows, no fewer than it saves for each; else 0

  // Whether the pairs that a block repeats do no harm, or `renumber` drops them. Else they are skipped as groups are.
  bool takes_repeats = false;

  // Whether on many ranks the rows that panels spare each are worth those pairs.
  bool suits_many_ranks = false;

  Needs fold_needs{};  // as SearchJob::own_needs, with the fold whole
};

// As Job::in_panels. `options` is what decides the result besides the comparison.
std::unique_ptr<Job> make_panel_job(const Device& device, const Comparison& comparison, const State& options,
                                    const PanelReducer& reducer, Ranks& ranks, const PanelOptions& panels);

// A copy of these places as the rows that they stand for.
Array rows_at(const Array& places, const PanelList& list);

}  // namespace everypair::detail
