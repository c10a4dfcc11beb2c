// One run of a command: its arguments, ranks, Kokkos and standard error.
#pragma once
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "everypair/cli/arguments.hpp"
#include "everypair/cli/command.hpp"
#include "everypair/core/ranks.hpp"

namespace everypair::detail {

class Launch;
class Runtime;

struct CommandLine {
  const Command* command = nullptr;
  Arguments arguments;
  std::vector<std::string> kokkos_flags;
  std::string typed;          // the whole line, quoted for a shell
  bool compile_only = false;  // under `everypair compile`
};

class Run {
 public:
  Run(CommandLine line, Launch& launch);
  ~Run();

  const CommandLine& line() const { return line_; }
  const Arguments& arguments() const { return line_.arguments; }
  Launch& launch() const { return launch_; }
  Ranks& ranks() const;

  // Collective the first time, when it starts Kokkos: `compile` must not, for a login node may have no GPU.
  const Context& context();
  Runtime& runtime();

  // The root writes a line to standard error; --quiet drops notes.
  void note(const std::string& message) const;
  void warn(const std::string& message) const;

 private:
  CommandLine line_;
  Launch& launch_;
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace everypair::detail
