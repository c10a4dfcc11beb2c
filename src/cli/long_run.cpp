// Time limits, signals and the checkpoint interval.
#include "everypair/cli/long_run.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <utility>

#include "everypair/cli/units.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {
namespace {

std::atomic<bool> stop_requested = false;
std::atomic<bool> terminated = false;
bool has_checkpoint = false;
bool work_began = false;

void request_stop_on(int signal, unsigned flags) {
  struct sigaction action {};
  action.sa_handler = [](int received) {
    if (received == SIGTERM) terminated = true;
    stop_requested = true;
  };
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(signal, &action, nullptr);
}

LongRun::Share parse_share(const std::string& text) {
  constexpr std::int64_t kMostParts = 1'000'000;
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) refuse("--part needs I/N, such as 0/8, not '{}'", text);
  const LongRun::Share share{parse_integer(text.substr(0, slash), "--part"),
                             parse_integer(text.substr(slash + 1), "--part")};
  if (share.count < 1 || share.count > kMostParts) refuse("--part {}: N must be from 1 to {}", text, kMostParts);
  if (share.index < 0 || share.index >= share.count) refuse("--part {}: I runs from 0 to {}", text, share.count - 1);
  return share;
}

double slurm_time_left() {
  const char* const end = std::getenv("SLURM_JOB_END_TIME");
  const double at = end == nullptr ? 0 : std::strtod(end, nullptr);
  return at > 0 ? at - static_cast<double>(std::time(nullptr)) : std::numeric_limits<double>::infinity();
}

}  // namespace

LongRun read_long_run(const Arguments& arguments) {
  arguments.need("--checkpoint", {"-o"});
  arguments.need("--checkpoint-every", {"--checkpoint"});
  arguments.need("--time-limit", {"--checkpoint"});
  arguments.need("--part", {"-o"});
  arguments.exclude("--repeat", {"--checkpoint", "--dry-run"});

  LongRun options{.checkpoint = arguments.text("--checkpoint").value_or("")};
  options.every = arguments.number("--checkpoint-every").value_or(options.every);
  if (options.every < 0) refuse("--checkpoint-every must not be negative");
  if (const auto limit = arguments.text("--time-limit")) options.time_limit = parse_duration(*limit, "--time-limit");
  if (const auto size = arguments.text("--memory")) options.memory = parse_size(*size, "--memory");
  if (const auto part = arguments.text("--part")) {
    options.part = parse_share(*part);
    if (output_format(arguments.required("-o")) != OutputFormat::hdf5) {
      refuse("--part needs -o FILE.h5; `merge` then writes any format");
    }
  }
  return options;
}

void stop_on_sigusr1() { request_stop_on(SIGUSR1, 0); }

void stop_on_sigterm() {
  if (!std::exchange(has_checkpoint, true)) request_stop_on(SIGTERM, SA_RESETHAND);
}

void stop_if_input_was_cut() {
  if (!terminated || work_began || !InputWatch::has_read_a_pipe()) return;
  throw Error("stopped before the work began, since SIGTERM may have cut a piped input short; the same command goes on",
              Error::Cause::stopped);
}

Error as_stop_if_asked(const Error& error) {
  if (!stop_requested || !has_checkpoint || work_began || error.cause() != Error::Cause::failure) return error;
  return Error(fmt::format("stopped before the work began ({}); the same command goes on", error.what()),
               Error::Cause::stopped);
}

Pacer::Pacer(const LongRun& options, double elapsed, double state_bytes)
    : every_(options.every), time_left_(options.time_limit ? *options.time_limit - elapsed : slurm_time_left()) {
  constexpr double kSlowDiskBytesPerSecond = 100e6;
  save_guess_ = state_bytes / kSlowDiskBytesPerSecond;
  work_began = true;
}

double Pacer::round_seconds() const { return std::clamp(std::min(every_, time_left_ / 10), 0.002, 1.0); }

Next Pacer::decide(const Progress& progress) {
  const double save = progress.last_save > 0 ? progress.last_save : std::min(save_guess_, time_left_ / 6);
  const double round = std::max(progress.last_round, round_seconds());
  const double margin = std::min(time_left_ / 10, 30.0);
  if (stop_requested || clock_.seconds() + round + 2 * save + margin >= time_left_) return Next::save_and_stop;
  if (progress.seconds - saved_at_ - progress.last_save < every_) return Next::go_on;
  saved_at_ = progress.seconds;
  return Next::save;
}

}  // namespace everypair::detail
