// Runs the tiles of a job on all ranks, and merges what they found.
#pragma once
#include <functional>

#include "everypair/core/ranks.hpp"
#include "everypair/sweep/owners.hpp"

namespace everypair::detail {

struct Progress {
  double done = 0;        // as a share of this sweep's work; a job that sweeps again starts again from 0
  double resumed = 0;     // the share that an earlier run did
  double seconds = 0;     // since the first sweep began
  double began = 0;       // those before this sweep
  double last_round = 0;  // seconds
  double last_save = 0;   // seconds; 0 before the first
};

enum class Next : std::uint8_t { go_on, save, save_and_stop };

struct SweepOptions {
  Tiles tiles;  // of the first sweep
  Sink* sink = nullptr;
  StateStore* store = nullptr;  // set on every rank or on none

  // Called on every rank after each round but the last. The most drastic answer holds for all.
  std::function<Next(const Progress&)> between_rounds;

  // Called on every rank with the share of the work that a checkpoint held.
  std::function<void(double)> on_resume;

  double round_seconds = 1;
  bool is_part = false;  // which ends with the first sweep

  // Where set, each row goes to its owner in place of the root, who also saves it in a checkpoint.
  Owners* owners = nullptr;
};

struct SweepTimes {
  double compute = 0;
  double merge = 0;    // checkpoints included
  double resumed = 0;  // the share of the work that a checkpoint held
};

// Collective. Runs every sweep of the job, from the store's checkpoint if it has one. Afterwards the root's fold holds
// the whole result, or each owner's its rows, checked but not finished. Throws the same Error on every rank; its cause
// is `stopped` after Next::save_and_stop.
SweepTimes sweep(Job& job, const Plan& plan, Ranks& ranks, const SweepOptions& options);

// Collective. Moves what every fold holds into the root's, along a tree.
void collect_fold(Fold& fold, Ranks& ranks);

// Collective. Copies the root's fold into the others, which must be empty.
void share_fold(Fold& fold, Ranks& ranks);

}  // namespace everypair::detail
