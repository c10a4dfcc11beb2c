// The steps from a job to its file, in order.
#include "everypair/cli/task.hpp"

#include <algorithm>
#include <numeric>

#include "everypair/cli/dry_run.hpp"
#include "everypair/cli/fitting.hpp"
#include "everypair/cli/progress.hpp"
#include "everypair/cli/report.hpp"
#include "everypair/cli/units.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/build_info.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/output_warnings.hpp"
#include "everypair/io/progress_files.hpp"
#include "everypair/jobs/alike_ranks.hpp"
#include "everypair/jobs/download.hpp"
#include "everypair/jobs/identity.hpp"
#include "everypair/sweep/schedule.hpp"

namespace everypair::detail {
namespace {

Labels first_words(const Labels& ids) {
  Labels words;
  for (std::int64_t row = 0; row < ids.size(); ++row) {
    const std::string_view id = ids[row];
    words.push_back(id.substr(0, id.find_first_of(" \t", id.find_first_not_of(" \t"))));
  }
  return words;
}

// Brings blocks to the host and passes all on to `target`, if any, and keeps the time that takes apart from the time of
// computing.
class TimedSink final : public Sink {
 public:
  TimedSink(const Context& context, Sink* target) : download_(context), target_(target) {}

  void open(const State& saved) override {
    if (target_ != nullptr) target_->open(saved);
  }
  void begin(Tiles batch) override {
    if (target_ != nullptr) target_->begin(batch);
  }
  void write(const Block& block) override {
    const Stopwatch clock;
    InputWatch::check_all();
    if (target_ != nullptr) target_->write(download_(block));
    seconds_ += clock.seconds();
  }
  State sync() override { return target_->sync(); }
  double seconds() const { return seconds_; }

 private:
  BlockDownloader download_;
  Sink* target_;
  double seconds_ = 0;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

class Performance {
 public:
  Performance(Run& run, const Task& task)
      : run_(run),
        task_(task),
        ranks_(run.ranks()),
        long_run_(read_long_run(run.arguments())),
        path_(run.arguments().text("-o").value_or("")),
        report_{.ranks = ranks_.size(), .threads = run.runtime().threads(), .backend = build_info().backend} {}

  void perform() {
    const std::int64_t repeats = run_.arguments().integer("--repeat", 1, 1000).value_or(1);
    for (const std::string& warning : run_.placement().warnings) run_.warn(warning);
    if (repeats > 1) run_.runtime().reuse_memory();
    prepare();
    run_.note(fmt::format("{}; kernel {}", run_.placement().summary, plan_.kernel));
    if (run_.arguments().has("--dry-run")) {
      ranks_.agree([&] {
        if (ranks_.is_root()) print_estimate(run_, fitted_, plan_, tiles_, report_.compute);
      });
      return;
    }
    std::vector<double> compute_times;
    std::vector<double> merge_times;
    const Stopwatch clock;
    const double first_plan = report_.compute;
    for (std::int64_t repeat = 1; repeat <= repeats; ++repeat) {
      if (repeat > 1) prepare();
      if (repeat > 1) report_.repeats = clock.seconds() + first_plan - report_.compute;
      if (repeat == repeats) open_files();
      compute();
      if (repeat == 1 && repeats > 1) continue;
      compute_times.push_back(report_.compute);
      merge_times.push_back(report_.merge);
    }
    report_.compute = median(compute_times);
    report_.merge = median(merge_times);
    write();
    sum_up();
  }

 private:
  void prepare() {
    const bool first = job_ == nullptr;
    owners_.reset();
    job_.reset();
    fitted_ = fit_job(run_, task_, long_run_, has_identity());
    ranks_.agree([&] { job_->load(); });
    choose_owners();
    if (first) report_.read = run_.seconds() - run_.start_seconds();

    const Stopwatch clock;
    ranks_.agree([&] { plan_ = job_->plan(); });
    report_.compute = clock.seconds();
    require_alike_ranks(run_.context(), *job_, plan_, ranks_);
    report_.pairs = plan_.pairs;
    report_.kernel = plan_.kernel;
    tiles_ = {0, plan_.tiles};
    if (long_run_.part) tiles_ = share_of(*job_, tiles_, long_run_.part->index, long_run_.part->count);
  }

  bool has_identity() const { return !long_run_.checkpoint.empty() || output_format(path_) == OutputFormat::hdf5; }

  // Standard output and gzip go through the root in any case, but it need not hold all that a job in panels gives.
  void choose_owners() {
    if (!fitted_.may_have_owners || job_->row_fold() == nullptr) return;
    const Owners owners(*job_, ranks_);
    const bool is_relayed = (path_.empty() || is_gzip_output(path_)) && !task_.presentation.totals_only;
    if (fitted_.in_panels || (owners.are_many() && !is_relayed)) owners_.emplace(owners);
  }

  void open_files() {
    if (has_identity()) record_ = job_record();
    if (!long_run_.checkpoint.empty()) {
      store_ = make_checkpoint(long_run_.checkpoint, checkpoint_record(),
                               [this](const std::string& warning) { run_.warn(warning); });
    }
    const Shape* const shape = job_->stream();
    if (shape == nullptr) return;
    const OutputOptions options{path_, long_run_.checkpoint};
    if (long_run_.part) {
      part_output_ = make_part_output(options, part(), ranks_);
    } else {
      output_ = make_output(options, *shape, task_.presentation, ranks_);
    }
  }

  JobRecord job_record() const {
    JobRecord record = record_of(run_.context(), *job_, ranks_);
    record.command = run_.line().command->name;
    record.identity["labels"] = ranks_.gather(ranks_.is_root() ? checksum(task_.presentation.save()) : 0).front();
    return record;
  }

  // A checkpoint is also of one part, and of the form in which a stream has been written so far.
  JobRecord checkpoint_record() const {
    JobRecord record = record_;
    const LongRun::Share share = long_run_.part.value_or(LongRun::Share{0, 0});
    record.identity["--part"] = checksum(Array(std::vector{share.index, share.count}));
    if (job_->stream() != nullptr) record.identity["output format"] = static_cast<std::uint64_t>(output_format(path_));
    return record;
  }

  Part part() const {
    Part part{record_, long_run_.part->index, long_run_.part->count, job_->fold().recipe(),
              {},      &task_.presentation,   task_.max_pairs,       tiles_};
    if (job_->stream() != nullptr) part.stream = *job_->stream();
    return part;
  }

  void compute() {
    TimedSink sink(run_.context(), output_ ? static_cast<Sink*>(output_.get()) : part_output_.get());
    SweepOptions options{tiles_, job_->stream() != nullptr ? &sink : nullptr, store_.get()};
    options.is_part = long_run_.part.has_value();
    options.owners = owners_ ? &*owners_ : nullptr;
    if (store_) {
      pacer_.emplace(long_run_, run_.seconds(),
                     static_cast<double>(fitted_.needs.output) / (owners_ ? ranks_.size() : 1));
      options.round_seconds = ranks_.gather(pacer_->round_seconds()).front();
    }
    SweepTimes times;
    try {
      ProgressLine line(pairs_of_share(), task_.unit);
      const bool shows = ranks_.is_root() && !run_.arguments().has("--quiet");
      options.between_rounds = [&](const Progress& progress) {
        ranks_.agree(InputWatch::check_all);
        if (shows) line.show(progress);
        return pacer_ ? pacer_->decide(progress) : Next::go_on;
      };
      options.on_resume = [&](double done) {
        run_.note(fmt::format("resuming from {} at {:.1f}%", long_run_.checkpoint, 100 * done));
      };
      times = sweep(*job_, plan_, ranks_, options);
    } catch (const Error& error) {
      // A changed input is the likely cause of whatever else went wrong.
      if (error.cause() == Error::Cause::bad_input) InputWatch::check_all();
      if (error.cause() != Error::Cause::stopped) throw;
      throw Error(fmt::format("{}; the same command resumes from {}", error.what(), long_run_.checkpoint),
                  error.cause());
    }
    const Stopwatch clock;
    ranks_.agree([&] {
      if (ranks_.is_root() && !long_run_.part && !owners_) job_->fold().finish();
    });
    report_.compute += times.compute - sink.seconds();
    report_.merge = times.merge + clock.seconds();
    report_.write = sink.seconds();
    resumed_ = times.resumed;
  }

  double pairs_of_share() const {
    return static_cast<double>(plan_.pairs) / static_cast<double>(long_run_.part ? long_run_.part->count : 1);
  }

  // Collective.
  std::uint64_t pairs_evaluated() const {
    const std::optional<std::uint64_t> own = job_->pairs_evaluated();
    const std::vector<std::uint64_t> counts = ranks_.gather(own.value_or(0));
    if (own) return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
    return long_run_.part || resumed_ > 0 ? static_cast<std::uint64_t>(pairs_of_share() * (1 - resumed_)) : plan_.pairs;
  }

  void write() {
    const Stopwatch clock;
    Provenance provenance = run_.provenance();
    add_to_provenance(report_, provenance);
    add_to_provenance(record_, provenance);
    owners_ ? write_by_owners(provenance) : write_from_root(provenance);
    // On NFS a file that is still open keeps its folder from being removed.
    ranks_.agree([&] {
      output_.reset();
      part_output_.reset();
    });
    ranks_.agree([&] {
      if (ranks_.is_root() && store_) remove_checkpoint(long_run_.checkpoint);
    });
    report_.write += clock.seconds();
  }

  void write_by_owners(const Provenance& provenance) {
    const Result outline = owners_->outline();
    ranks_.agree([&] {
      InputWatch::check_all();
      if (!ranks_.is_root()) return;
      task_.presentation.totals_only ? write_whole(outline, provenance) : announce(outline, outline);
    });
    if (task_.presentation.totals_only) return;
    output_ = make_output(path_, outline, task_.presentation, ranks_);
    TimedSink sink(run_.context(), output_.get());
    sink.open({});
    owners_->for_each_block(outline.shape, [&](std::int64_t piece, const Block& block) {
      sink.begin({piece, piece + 1});
      sink.write(block);
    });
    output_->commit(provenance);
  }

  // But for a stream, whose records every rank has written.
  void write_from_root(const Provenance& provenance) {
    State saved;
    Result result;
    ranks_.agree([&] {
      if (ranks_.is_root() && long_run_.part) saved = job_->fold().save();
      if (ranks_.is_root() && !long_run_.part) result = download(run_.context(), job_->fold().result());
      InputWatch::check_all();
    });
    ranks_.agree([&] {
      if (!ranks_.is_root()) return;
      if (!long_run_.part) return write_whole(result, provenance);
      if (!part_output_) write_part(path_, part(), saved, provenance);
    });
    if (output_) output_->commit(provenance);
    if (part_output_) part_output_->commit(saved, provenance);
  }

  void announce(const Result& result, const Result& shown) const {
    run_.announce(result, task_.presentation.stacked_fields);
    for (const std::string& warning : output_warnings(path_, shown, task_.presentation)) run_.warn(warning);
  }

  void write_whole(const Result& result, const Provenance& provenance) const {
    announce(result, output_ ? Result{*job_->stream()} : result);
    if (output_ || (task_.draw && task_.draw(result))) return;
    write_result(path_, result, task_.presentation, provenance);
  }

  void sum_up() {
    report_.total = run_.seconds();
    report_.pairs_evaluated = pairs_evaluated();
    report_.peak_bytes = std::ranges::max(ranks_.gather(peak_resident_bytes()));
    report_.bytes_sent = std::ranges::max(ranks_.gather(ranks_.bytes_sent()));
    const double seconds = report_.compute + report_.merge;
    const std::string share =
        long_run_.part ? fmt::format("part {} of {} of ", long_run_.part->index, long_run_.part->count) : "";
    run_.note(fmt::format("{}{} {} in {} ({:.3g} {}/s)", share, show_count(plan_.pairs), task_.unit,
                          show_seconds(seconds), pairs_of_share() * (1 - resumed_) / seconds, task_.unit));
    ranks_.agree([&] {
      if (const auto path = run_.arguments().text("--report"); path && ranks_.is_root()) write_report(*path, report_);
    });
  }

  Run& run_;
  const Task& task_;
  Ranks& ranks_;
  const LongRun long_run_;
  const std::string path_;
  Report report_;

  FittedJob fitted_;
  std::unique_ptr<Job>& job_ = fitted_.job;
  std::optional<Owners> owners_;
  Plan plan_;
  Tiles tiles_;
  double resumed_ = 0;

  std::optional<Pacer> pacer_;
  JobRecord record_;
  std::unique_ptr<StateStore> store_;
  std::unique_ptr<Output> output_;
  std::unique_ptr<PartOutput> part_output_;
};

}  // namespace

void perform(Run& run, Task task) {
  if (run.line().compile_only) return;
  if (run.arguments().has("--indices")) task.presentation.ids = task.presentation.query_ids = Labels();
  if (run.arguments().has("--short-ids")) {
    for (Labels* ids : {&task.presentation.ids, &task.presentation.query_ids}) *ids = first_words(*ids);
  }
  Performance(run, task).perform();
}

}  // namespace everypair::detail
