// A job runs in panels where it would not fit whole, where its checkpoint began so, or where that pays on many ranks.
#include "everypair/cli/fitting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/progress_files.hpp"
#include "everypair/jobs/panels.hpp"

namespace everypair::detail {
namespace {

// For the buffers of the writers and of MPI, and the program's own pages that are yet to be touched.
constexpr std::int64_t kUnplannedBytes = 8 << 20;
constexpr std::int64_t kGpuCodeBytes = 32 << 20;  // a kernel is loaded when it first runs

// Collective. Whether every rank sees a file that the root makes beside this one.
bool share_folder(const std::string& path, Ranks& ranks) {
  if (ranks.size() == 1 || path.empty()) return true;
  std::optional<StagedFile> trial;
  const State made = ranks.from_root([&] { return State{{"path", Array::text(trial.emplace(path).path().string())}}; });
  std::error_code unknown;
  return std::ranges::min(ranks.gather(std::filesystem::exists(text(made, "path"), unknown) ? 1 : 0)) == 1;
}

// Collective. Nothing without a checkpoint; else its layout, if it has one.
std::optional<std::optional<PanelLayout>> layout_begun(const std::string& checkpoint, Ranks& ranks) {
  const State begun = ranks.from_root([&]() -> State {
    const std::optional<JobRecord> job = checkpoint.empty() ? std::nullopt : job_of_checkpoint(checkpoint);
    if (!job) return {};
    const auto named =
        std::ranges::find_if(job->identity, [](const auto& one) { return PanelLayout::named(one.first).has_value(); });
    return {{"layout", Array::text(named == job->identity.end() ? "" : named->first)}};
  });
  if (begun.empty()) return std::nullopt;
  return PanelLayout::named(text(begun, "layout"));
}

double room_to_spill() {
  std::error_code error;
  const std::uintmax_t free = std::filesystem::space(std::filesystem::temp_directory_path(error), error).available;
  return error ? 0 : static_cast<double>(free);
}

class Fitting {
 public:
  Fitting(Run& run, const Task& task, const LongRun& long_run)
      : run_(run), task_(task), long_run_(long_run), ranks_(run.ranks()), context_(run.context()) {}

  FittedJob fit(bool has_identity) {
    ranks_.agree([&] {
      stop_if_input_was_cut();
      fitted_.job = task_.make_job(context_);
      fitted_.needs = fitted_.job->needs();
      fitted_.held = resident_bytes();
    });
    // All parts must choose alike, though each process holds a little more or less.
    held_ = fitted_.held + kUnplannedBytes + (run_.runtime().gpu().name.empty() ? 0 : kGpuCodeBytes);
    if (long_run_.part)
      held_ = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(held_, 64 << 20)));
    mapped_ = task_.rows ? task_.rows->mapped_bytes() : 0;
    fitted_.may_have_owners = !long_run_.part && fitted_.job->stream() == nullptr &&
                              share_folder(run_.arguments().text("-o").value_or(""), ranks_) &&
                              share_folder(long_run_.checkpoint, ranks_);
    if (task_.rows) try_panels(has_identity);
    ranks_.agree([&] {
      check_bound();
      if (!fitted_.in_panels && task_.rows && task_.rows->copy_out()) {
        fitted_.job = task_.make_job(context_);
        fitted_.held = resident_bytes();
      }
      check_memory(fitted_.needs, run_.placement(), run_.runtime().gpu());
    });
    return std::move(fitted_);
  }

 private:
  bool on_any_rank(bool holds) const { return std::ranges::max(ranks_.gather(holds ? 1 : 0)) == 1; }
  std::int64_t host_bytes() const { return fitted_.needs.host + (fitted_.in_panels ? 0 : mapped_); }

  Needs room() const {
    constexpr std::int64_t kAny = std::int64_t{1} << 62;
    const std::int64_t bound = long_run_.memory.value_or(kAny);
    if (long_run_.part) return {bound - held_, bound};
    // What is free may shrink while a long job runs.
    const auto most_of = [](double free) { return static_cast<std::int64_t>(std::min<double>(0.9 * free, kAny)); };
    const Gpu gpu = run_.runtime().gpu();
    const double on_gpu = static_cast<double>(gpu.free_bytes) / run_.placement().ranks_on_gpu;
    // A checkpoint keeps this choice, and a run that resumes it on more ranks holds more for MPI.
    const std::int64_t spare = long_run_.checkpoint.empty() ? 0 : std::max<std::int64_t>(16 << 20, bound / 32);
    return {std::min(bound - held_ - spare, most_of(free_memory(run_.placement()))),
            gpu.name.empty() ? kAny : std::min(bound, most_of(on_gpu))};
  }

  void try_panels(bool has_identity) {
    PanelOptions options{.room = room(),
                         .spreads = !long_run_.part,
                         .spills = fitted_.may_have_owners,
                         .has_identity = has_identity,
                         .is_mapped = InputWatch::is_mapped};
    if (const auto begun = layout_begun(long_run_.checkpoint, ranks_)) {
      options.layout = *begun;
      how_ = " as its checkpoint began it";
      if (!options.layout) return;
    } else if (!on_any_rank(host_bytes() > options.room.host || fitted_.needs.device > options.room.device)) {
      options.must_pay = true;
      if (long_run_.memory || !options.spills || !on_any_rank(mapped_ > 0)) return;
    }
    std::unique_ptr<Job> job = fitted_.job->in_panels(ranks_, options);
    if (!job) return;
    if (!options.layout) how_ = "";
    const Needs needs = job->needs();
    const bool spares = needs.host < host_bytes() || needs.device < fitted_.needs.device;
    if (!options.layout && !on_any_rank(spares)) return;
    if (options.must_pay && on_any_rank(most_spilled(needs.output) > room_to_spill())) return;
    if (options.spills) ranks_.agree([&] { check_disks(needs.output); });
    fitted_.job = std::move(job);
    fitted_.needs = needs;
    fitted_.in_panels = true;
    if (!options.layout) how_ = " even in its smallest panels";
  }

  // On this node, where each rank meets a few blocks. Results in a file take from half to all of what they will as
  // arrays.
  double most_spilled(std::int64_t output) const {
    constexpr double kBlocks = 4;
    return static_cast<double>(output) * run_.placement().ranks_on_node * kBlocks / std::sqrt(ranks_.size());
  }

  void check_disks(std::int64_t output) const {
    const double least = static_cast<double>(output) / 2;
    const double on_node = least * run_.placement().ranks_on_node / ranks_.size();
    if (on_node > room_to_spill()) {
      refuse("the job needs {} of memory a rank, or in panels over {} in TMPDIR, which has {} free",
             show_bytes(static_cast<double>(host_bytes())), show_bytes(on_node), show_bytes(room_to_spill()));
    }
    const std::string path = run_.arguments().text("-o").value_or("");
    if (ranks_.is_root() && output_format(path) == OutputFormat::hdf5)
      require_room(path, least, Error::Cause::bad_input);
  }

  void check_bound() const {
    constexpr std::int64_t kChance = 1 << 20;  // by which the next run may hold more
    const std::int64_t needed = std::max(held_ + host_bytes(), fitted_.needs.device);
    if (!long_run_.memory || needed <= *long_run_.memory) return;
    refuse("the job needs {} of memory a rank{}, but --memory is {}", show_least_bytes(needed + kChance), how_,
           show_bytes(static_cast<double>(*long_run_.memory)));
  }

  Run& run_;
  const Task& task_;
  const LongRun& long_run_;
  Ranks& ranks_;
  const Context& context_;
  FittedJob fitted_;
  std::int64_t held_ = 0;    // as the bound counts it
  std::int64_t mapped_ = 0;  // of the input, which a job that runs whole brings into memory
  const char* how_ = " and cannot run in panels";
};

}  // namespace

FittedJob fit_job(Run& run, const Task& task, const LongRun& long_run, bool has_identity) {
  return Fitting(run, task, long_run).fit(has_identity);
}

}  // namespace everypair::detail
