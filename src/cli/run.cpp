// What every command needs before and while it runs.
#include "everypair/cli/run.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "everypair/cli/long_run.hpp"
#include "everypair/cli/options.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/instruction_set.hpp"
#include "everypair/front/build_info.hpp"

namespace everypair::detail {
namespace {

bool same_file(const std::string& one, const std::string& other) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return fs::equivalent(one, other, ignored) || (!resolved(one).empty() && resolved(one) == resolved(other));
}

// Every path that an argument may stand for: FILE, FILE.h5:/path or @FILE.
std::vector<std::string> input_paths(const CommandLine& line) {
  std::vector<std::string> paths;
  for (const Option& option : options_of(*line.command)) {
    for (const std::string& value : line.arguments.all(option.name)) {
      if (option.kind == Option::Kind::input || option.kind == Option::Kind::inputs) {
        paths.insert(paths.end(), {value == "-" ? "/dev/stdin" : value, value.substr(0, value.rfind(':'))});
      } else if (value.starts_with('@') && option.value != "FILE") {
        paths.push_back(value.substr(1));
      }
    }
  }
  return paths;
}

// Returns their paths.
std::vector<std::string> check_output_names(const CommandLine& line) {
  const std::vector<std::string> inputs = input_paths(line);
  std::map<std::string, std::string> outputs;
  std::vector<std::string> paths;
  for (const char* name : {"-o", "--report", "--checkpoint"}) {
    if (!line.arguments.has(name)) continue;
    const std::string& path = line.arguments.required(name);
    if (path.empty()) refuse("{} needs the name of a file", name);
    for (const std::string& input : inputs) {
      if (same_file(path, input)) refuse("{} {} would overwrite an input", name, path);
    }
    for (const auto& [other, other_path] : outputs) {
      if (same_file(path, other_path)) refuse("{} and {} name the same file, {}", other, name, path);
    }
    outputs[name] = paths.emplace_back(path);
  }
  return paths;
}

std::unique_ptr<CheckpointLock> lock_checkpoint(const std::string& path, const std::optional<std::string>& advice) {
  try {
    return std::make_unique<CheckpointLock>(path);
  } catch (const Error& error) {
    if (error.cause() == Error::Cause::failure) check_writable(path);
    if (!advice) throw;
    throw Error(fmt::format("{} ({})", error.what(), *advice), error.cause());
  }
}

// Ranks deal out the tiles of the job that each was given, so different jobs would mix into a wrong result.
void require_one_job(const CommandLine& line, Ranks& ranks) {
  State job{{"command", Array::text(line.command->name)}};
  for (const Option& option : options_of(*line.command)) {
    if (option.name != "--threads") job[option.name] = pack_texts(line.arguments.all(option.name));
  }
  const auto [least, greatest] = std::ranges::minmax(ranks.gather(checksum(job)));
  if (least != greatest) {
    refuse(
        "the ranks were given different arguments, but MPI makes them one job; to run parts side by side, start them "
        "without it (srun --mpi=none)");
  }
}

// Kokkos has two spellings of its flag for threads, and each version knows one. Both are taken as --threads.
std::optional<int> take_threads(CommandLine& line) {
  constexpr int kMostThreads = 4096;
  std::erase_if(line.kokkos_flags, [&](const std::string& flag) {
    if (!flag.starts_with("--kokkos-num-threads=") && !flag.starts_with("--kokkos-threads=")) return false;
    if (line.arguments.has("--threads")) refuse("--threads and {} do not go together", flag);
    line.arguments.set("--threads", {flag.substr(flag.find('=') + 1)});
    return true;
  });
  return line.arguments.integer("--threads", 1, kMostThreads);
}

}  // namespace

Run::Run(CommandLine line, Ranks& ranks, const Stopwatch& since_start)
    : line_(std::move(line)),
      ranks_(ranks),
      since_start_(since_start),
      start_seconds_(seconds()),
      threads_(take_threads(line_)) {
  require_one_job(line_, ranks_);
  agree_on_instruction_set(ranks_);
  if (line_.command->restore != nullptr) {
    output_format(arguments().text("-o").value_or(""), line_.command->name);
    read_long_run(arguments());
  }
  if (line_.compile_only) return;
  if (arguments().has("--checkpoint")) stop_on_sigterm();
  ranks_.agree([&] {
    if (!ranks_.is_root()) return;
    const std::vector<std::string> outputs = check_output_names(line_);
    // First, since trying an output clears away partial files, which may be another run's.
    if (arguments().has("--checkpoint") && !arguments().has("--dry-run")) {
      lock_ = lock_checkpoint(arguments().required("--checkpoint"), advice_on_lone_tasks(ranks_));
    }
    for (const std::string& path : outputs) check_writable(path);
  });
}

Runtime& Run::runtime() {
  if (runtime_) return *runtime_;
  const Stopwatch clock;
  placement_ = place_threads(threads_, ranks_);
  ranks_.agree([&] { runtime_ = std::make_unique<Runtime>(placement_.threads, line_.kokkos_flags); });
  review_placement(placement_, *runtime_, ranks_);
  start_seconds_ += clock.seconds();
  return *runtime_;
}

Provenance Run::provenance() const {
  const BuildInfo build = build_info();
  return {{"command_line", line_.typed},
          {"version", kVersion},
          {"backend", build.backend},
          {"vector_instructions", build.vector_instructions},
          {"ranks", std::to_string(ranks_.size())}};
}

void Run::note(const std::string& message) const {
  if (ranks_.is_root() && !arguments().has("--quiet")) std::fprintf(stderr, "everypair: %s\n", message.c_str());
}

void Run::warn(const std::string& message) const {
  if (ranks_.is_root()) warn_from_any_rank(message);
}

void Run::warn_from_any_rank(const std::string& message) const {
  std::fprintf(stderr, "everypair: warning: %s\n", message.c_str());
}

void Run::announce(const Result& result, int untold) const {
  for (const std::string& warning : result.warnings) warn(warning);
  for (std::int64_t k = untold; k < result.totals.size(); ++k) {
    with_type(result.totals.type(), [&](auto zero) {
      note(fmt::format("total of {}: {}", result.shape.totals[k], result.totals.as<decltype(zero)>()[k]));
    });
  }
}

}  // namespace everypair::detail
