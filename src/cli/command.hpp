// How a command describes itself to the parser, to --help and to `merge`.
#pragma once
#include <memory>
#include <string>
#include <vector>

#include "everypair/sweep/job.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

class Run;

struct Option {
  enum class Kind : std::uint8_t {
    plain,
    repeatable,
    input,   // a file that is read, and so must not be written
    inputs,  // several of them
  };

  std::string name;   // `--skip`, `-k`, or `TABLE` for a positional argument
  std::string value;  // how --help shows the value; empty for a flag or a positional argument
  std::string help;   // without one, --help leaves the option out
  Kind kind = Kind::plain;
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;  // besides those of every command
  void (*run)(Run&) = nullptr;

  // Makes an empty fold from its recipe. Commands that have this sweep, and take -o, --checkpoint, --part and the rest.
  std::unique_ptr<Fold> (*restore)(const Context&, const State& recipe) = nullptr;
};

// In the order of --help.
const std::vector<Command>& commands();

}  // namespace everypair::detail
