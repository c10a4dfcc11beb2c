// The sweep goes in rounds, which end at a deadline. Each rank has a home block of the tiles, and one that runs out
// takes some of another's. A stream's tiles are instead dealt anew in each round, from the front and by the rates that
// the ranks showed. Ranks thus stay busy whatever tiles cost, and exchange only a few bytes a round; between rounds the
// finished tiles and the folds are a valid state, which is what a checkpoint holds.
#include "everypair/sweep/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>

#include "everypair/core/clock.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/files/piece_files.hpp"
#include "everypair/sweep/schedule.hpp"

namespace everypair::detail {
namespace {

// A rank that has no rate yet works this share of a round.
constexpr double kFirstRound = 0.1;
// The first rates include warming up, so a round is at most this many times as long as those before it together.
constexpr double kTrust = 2;
// The last rounds are no shorter than this share of one.
constexpr double kLastRound = 0.02;
// A batch takes about this share of a round.
constexpr double kBatchShare = 0.03;
// Hands are this much larger than a round needs, so that a rank that speeds up does not run out.
constexpr double kSpare = 1.5;
// Going on to other rows costs time, so no tiles are stolen to end the sweep sooner by less than this share of it.
constexpr double kPatience = 0.01;
// After so many seconds, a rank goes on past the deadline until the last has reached it. One that loads a panel or
// waits for a disk then holds up no other.
constexpr double kOvertimeAfter = 0.2;

struct RoundReport {
  std::int64_t tiles = 0;  // from the start of the rank's hand
  std::int64_t tally = 0;
  double rate = 0;
  double first_batch = 0;  // seconds
};

class Sweep {
 public:
  Sweep(Job& job, const Plan& plan, Ranks& ranks, const SweepOptions& options)
      : job_(job), ranks_(ranks), options_(options) {
    start(plan, options.tiles);
  }

  SweepTimes run() {
    resume();
    SweepTimes times{.resumed = share_done()};
    Progress progress{.resumed = times.resumed};
    const Stopwatch whole;
    Stopwatch phase;
    while (true) {
      if (const TileSet pending = done_.missing_from(tiles_); !pending.empty()) {
        round(pending);
        progress.last_round = phase.lap();
        times.compute += progress.last_round;
      }
      if (done_.missing_from(tiles_).empty()) {
        const State carried = conclude();
        times.merge += phase.lap();
        if (carried.empty()) return times;
        start_next(carried);
        times.compute += phase.lap();
        progress.resumed = 0;
        progress.began = whole.seconds();
        if (tiles_.count() == 0) continue;
      }
      if (!options_.between_rounds) continue;

      progress.done = share_done();
      progress.seconds = whole.seconds();
      const std::vector<Next> wishes = ranks_.gather(options_.between_rounds(progress));
      const Next next = *std::max_element(wishes.begin(), wishes.end());
      if (next == Next::go_on) continue;
      save();
      progress.last_save = phase.lap();
      times.merge += progress.last_save;
      if (next == Next::save_and_stop) {
        const char* const which = carried_.empty() ? "" : " of a later sweep";
        throw Error(fmt::format("stopped at {:.1f}%{}", 100 * progress.done, which), Error::Cause::stopped);
      }
    }
  }

 private:
  double share_done() const { return done_.empty() ? 0 : work_of(job_, done_) / work_of(job_, tiles_); }

  void start(const Plan& plan, Tiles tiles) {
    tiles_ = tiles;
    done_ = {};
    rates_.clear();
    hands_.clear();
    played_ = loading_ = tiles_a_second_ = 0;
    block_tiles_ = plan.block_tiles;
    least_batch_ = batch_ = plan.first_batch;
  }

  void start_next(const State& carried) {
    Plan plan;
    ranks_.agree([&] { plan = job_.plan_next(carried); });
    carried_ = carried;
    start(plan, {0, plan.tiles});
  }

  void collect() {
    ranks_.agree([&] { job_.flush(); });
    options_.owners != nullptr ? options_.owners->reduce_scatter() : collect_fold(job_.fold(), ranks_);
  }

  State conclude() {
    collect();
    if (options_.owners != nullptr) {
      ranks_.agree([&] { job_.check(); });
      return {};
    }
    return ranks_.from_root([&] {
      job_.check();
      return options_.is_part ? State{} : job_.conclude();
    });
  }

  // Only the root sees the saved fold. Returns the rest.
  State load_checkpoint() {
    State fold;
    State shared = ranks_.from_root([&] {
      State saved = options_.store->load().value_or(State{});
      fold = unnest(saved, "fold");
      std::erase_if(saved, [](const auto& named) { return named.first.starts_with("fold/"); });
      return saved;
    });
    if (const State carried = unnest(shared, "carried"); !carried.empty()) start_next(carried);
    ranks_.agree([&] {
      if (shared.contains("pieces")) return load_pieces(entry(shared, "pieces"));
      if (ranks_.is_root() && !shared.empty()) job_.fold().absorb(fold);
    });
    return shared;
  }

  void load_pieces(const Array& list) {
    if (options_.owners != nullptr) return options_.owners->load(options_.store->name(), list);
    read_pieces(
        options_.store->name(), list, [&](std::int64_t /*row*/) { return ranks_.is_root(); },
        [&](const State& piece) { job_.fold().absorb(piece); });
  }

  void resume() {
    const State shared = options_.store != nullptr ? load_checkpoint() : State{};
    if (!shared.empty()) done_ = TileSet(entry(shared, "done"));
    if (!done_.empty() && (done_.runs().front().first < tiles_.first || done_.runs().back().end > tiles_.end)) {
      refuse("the checkpoint {} is of a version that shares out the work differently; finish the parts with that one",
             options_.store->name());
    }
    if (options_.sink != nullptr) options_.sink->open(unnest(shared, "sink"));
    if (!shared.empty() && options_.on_resume) options_.on_resume(share_done());
  }

  void save() {
    if (options_.store == nullptr) return;
    State state{{"done", done_.save()}, {"share", Array::scalar(share_done())}};
    if (options_.sink != nullptr) nest(state, "sink", options_.sink->sync());
    collect();
    Array pieces;
    if (options_.owners != nullptr) state["pieces"] = pieces = options_.owners->save(options_.store->name());
    ranks_.agree([&] {
      if (!ranks_.is_root()) return;
      nest(state, "carried", carried_);
      if (options_.owners == nullptr) nest(state, "fold", job_.fold().save());
      options_.store->save(state);
      remove_unlisted_pieces(options_.store->name(), pieces);
    });
  }

  void round(const TileSet& pending) {
    double seconds = options_.round_seconds;
    if (rates_.empty()) {
      seconds *= kFirstRound;
      rates_.assign(ranks_.size(), work_of(job_, pending) / seconds);
    } else if (ranks_.size() > 1) {
      // Rates may be off, so the last rounds each take half of what is left, and no rank runs out long before another.
      const double to_finish = work_of(job_, pending) / std::accumulate(rates_.begin(), rates_.end(), 0.0);
      seconds = std::clamp(std::min(to_finish / 2, kTrust * played_), seconds * kLastRound, seconds);
    }
    if (options_.sink != nullptr) {
      hands_ = deal(job_, pending, rates_, kSpare * options_.round_seconds);
    } else if (hands_.empty()) {
      hands_ = deal_homes(job_, pending, ranks_.size(), block_tiles_);
    } else {
      steal(job_, hands_, rates_, kSpare * seconds, std::max(kPatience * played_, 2 * loading_));
    }
    const std::vector<RoundReport> reports = ranks_.gather(play_round(seconds));
    if (played_ == 0 && block_tiles_ > 1)
      loading_ = std::ranges::max(reports, {}, &RoundReport::first_batch).first_batch;
    played_ += seconds;

    std::int64_t tally = 0;
    double fastest = 0;
    for (const RoundReport& report : reports) fastest = std::max(fastest, report.rate);
    for (std::size_t rank = 0; rank < reports.size(); ++rank) {
      tally += reports[rank].tally;
      rates_[rank] = reports[rank].tiles > 0 ? reports[rank].rate : fastest;
      std::int64_t left = reports[rank].tiles;
      for (Tiles& run : hands_[rank]) {
        const std::int64_t count = std::min(left, run.count());
        done_.add({run.first, run.first + count});
        run.first += count;
        left -= count;
      }
      std::erase_if(hands_[rank], [](Tiles run) { return run.count() == 0; });
    }
    job_.review(tally);
  }

  RoundReport play_round(double seconds) {
    const bool has_overtime = played_ > kOvertimeAfter && ranks_.size() > 1;
    bool has_arrived = false;
    const auto others_are_busy = [&] {
      if (has_overtime && !std::exchange(has_arrived, true)) ranks_.start_barrier();
      return has_overtime && ranks_.must_wait();
    };
    RoundReport mine;
    std::exception_ptr problem;
    try {
      mine = play(hands_[ranks_.rank()], seconds, others_are_busy);
    } catch (...) {
      problem = std::current_exception();
    }
    if (has_overtime && !has_arrived) ranks_.start_barrier();
    ranks_.wait();
    ranks_.agree([&] {
      if (problem) std::rethrow_exception(problem);
    });
    return mine;
  }

  // Runs at least one batch of the hand, and goes on until the deadline and then while `goes_on`.
  RoundReport play(const std::vector<Tiles>& hand, double seconds, const std::function<bool()>& goes_on) {
    const Stopwatch clock;
    RoundReport report;
    double work = 0;
    for (Tiles run : hand) {
      while (run.count() > 0 && (report.tiles == 0 || clock.seconds() < seconds || goes_on())) {
        // The other ranks wait for a batch that ends past the deadline, so each takes half of the time that is left.
        const double left = seconds - clock.seconds();
        const std::int64_t size = ranks_.size() > 1 ? std::min(batch_, tiles_in(left / 2)) : batch_;
        // A small remainder joins the last batch, for on its own it would not fill the hardware.
        const Tiles batch{run.first, run.count() - size < size / 2 ? run.end : run.first + size};
        run_batch(batch);
        if (report.tiles == 0) report.first_batch = clock.seconds();
        run.first = batch.end;
        report.tiles += batch.count();
        work += work_of(job_, batch);
      }
    }
    report.tally = job_.tally();
    report.rate = work / std::max(clock.seconds(), 1e-9);
    return report;
  }

  void run_batch(Tiles batch) {
    const Stopwatch clock;
    if (options_.sink != nullptr) options_.sink->begin(batch);
    job_.run(batch, options_.sink);
    tiles_a_second_ = static_cast<double>(batch.count()) / std::max(clock.seconds(), 1e-9);
    batch_ = std::min(tiles_in(kBatchShare * options_.round_seconds), 4 * batch_);
  }

  // Whole multiples of the first batch keep every thread or multiprocessor equally busy.
  std::int64_t tiles_in(double seconds) const {
    const double tiles = std::min(tiles_a_second_ * seconds, 1e18);
    return std::max<std::int64_t>(std::llround(tiles / static_cast<double>(least_batch_)), 1) * least_batch_;
  }

  Job& job_;
  Ranks& ranks_;
  const SweepOptions& options_;
  State carried_;  // what this sweep started from, unless it is the first
  Tiles tiles_;
  TileSet done_;
  std::vector<double> rates_;
  std::vector<std::vector<Tiles>> hands_;  // of every rank
  double played_ = 0;                      // the rounds' lengths so far, the same on every rank
  std::int64_t block_tiles_ = 1;
  double loading_ = 0;  // the seconds that a block takes to load, and about as many to hand over
  std::int64_t least_batch_ = 1;
  std::int64_t batch_ = 1;
  double tiles_a_second_ = 0;  // in the last batch
};

}  // namespace

SweepTimes sweep(Job& job, const Plan& plan, Ranks& ranks, const SweepOptions& options) {
  return Sweep(job, plan, ranks, options).run();
}

void collect_fold(Fold& fold, Ranks& ranks) {
  for (int step = 1; step < ranks.size(); step *= 2) {
    const bool sends = ranks.rank() % (2 * step) == step;
    const bool receives = ranks.rank() % (2 * step) == 0 && ranks.rank() + step < ranks.size();
    State state;
    ranks.agree([&] {
      if (sends) state = fold.save();
    });
    if (sends) ranks.send(state, ranks.rank() - step);
    if (receives) state = ranks.receive(ranks.rank() + step);
    ranks.agree([&] {
      if (sends) fold.clear();
      if (receives) fold.absorb(state);
    });
  }
}

void share_fold(Fold& fold, Ranks& ranks) {
  if (ranks.size() == 1) return;
  const State state = ranks.from_root([&] { return fold.save(); });
  ranks.agree([&] {
    if (!ranks.is_root()) fold.absorb(state);
  });
}

}  // namespace everypair::detail
