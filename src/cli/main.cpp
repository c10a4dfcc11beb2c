// Starts MPI, runs one command, and turns an error into one message and an exit status.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>

#include "everypair/cli/long_run.hpp"
#include "everypair/cli/run.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/read/signatures.hpp"
#include "everypair/mpi/launch.hpp"
#include "everypair/mpi/world.hpp"

namespace {

using everypair::Error;
using namespace everypair::detail;

// A VCF, say, may serve as a plain table, so its format is named only where the run is refused.
void run_naming_formats(Run& run) {
  try {
    run.line().command->run(run);
  } catch (const Error& error) {
    const Arguments& arguments = run.arguments();
    const bool knows_layout = arguments.has("--columns") || arguments.has("--column") || arguments.has("--format");
    if (error.cause() != Error::Cause::bad_input || knows_layout || !run.ranks().is_root()) throw;
    for (const char* input : {"TABLE", "FILE", "--queries"}) {
      const std::string format = explain_foreign_format(arguments.text(input).value_or(""));
      if (!format.empty()) refuse("{}. {}", error.what(), format);
    }
    throw;
  }
}

// These only print, and so leave the one start of MPI that a launcher's task has to a later command.
bool only_describes(const std::vector<std::string>& words) {
  return !words.empty() && (words[0] == "info" || words[0] == "formulas" || words[0] == "help" ||
                            words[0] == "--version" || std::ranges::count(words, "--help") > 0);
}

void run_command(std::vector<std::string> words, const Launch& launch, const Stopwatch& since_start) {
  Ranks& ranks = launch.ranks();
  CommandLine line = parse_command_line(std::move(words), ranks);
  if (line.command != nullptr) {
    if (line.command->restore != nullptr && !line.arguments.has("--part")) launch.require_joined();
    Run run(std::move(line), ranks, since_start);
    run_naming_formats(run);
  } else if (ranks.is_root()) {
    std::fputs(line.answer.c_str(), stdout);
  }
  ranks.agree([] {
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail("standard output cannot be written");
  });
}

int end_with(const Error& error, const Launch& launch) {
  const int status = static_cast<int>(error.cause());
  const bool together = launch.all_failed();
  if (launch.ranks().is_root() || !together) {
    std::fprintf(stderr, "everypair: %s%s\n", error.cause() == Error::Cause::stopped ? "" : "error: ", error.what());
  }
  if (!together) abort_mpi(status);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const Stopwatch since_start;
  std::vector<std::string> words(argv + 1, argv + argc);
  if (only_describes(words) && launched_rank() != 0) return 0;
  discard_partial_files_on_signals();
  stop_on_sigusr1();
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("--checkpoint"); })) {
    stop_on_sigterm();
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a file past the user's limit is then an error like a full disk
  const Launch launch(argc, argv, !only_describes(words));
  try {
    run_command(std::move(words), launch, since_start);
    return 0;
  } catch (const Error& error) {
    return end_with(as_stop_if_asked(error), launch);
  } catch (const std::bad_alloc&) {
    return end_with(Error("out of memory", Error::Cause::failure), launch);
  } catch (const std::exception& error) {
    return end_with(Error(error.what(), Error::Cause::failure), launch);
  }
}
