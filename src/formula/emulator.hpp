// Finds what underflow and overflow cost a program. It runs the kernel's operations on the host twice, rounding alike:
// with the kernel's range of exponents, and with an unbounded one. Cancellation thus never counts as a loss.
#pragma once
#include "everypair/formula/program.hpp"

namespace everypair::detail {

// Constants that regrouping brings together are multiplied at once, so no run can see them leave the range.
bool has_lost_constant(const Graph& graph, const NodeIds& ids);

class Emulator {
 public:
  struct Result {
    long double bounded = 0;
    long double unbounded = 0;
  };

  // `reference`, where given, supplies the unbounded results of a program whose own constants have left the range.
  Emulator(const FormulaProgram& program, const std::vector<double>& parameters, Emulator* reference = nullptr);

  // Takes the inputs of rows i and j; a formula of one row has no j. Returns false for a pair that is beyond the
  // cutoff in both runs.
  bool run(std::span<const double> i, std::span<const double> j = {});

  // Of the last run, in the order of FormulaProgram::results.
  const std::vector<Result>& results() const { return results_; }

  bool is_single() const { return arithmetic_.single; }
  std::int64_t steps() const { return std::ssize(steps_); }

 private:
  struct Step {
    Node node;
    std::array<int, 3> operands{};  // places among the steps
    long double on_host = 0;
    long double in_kernel = 0;
  };

  void evaluate(std::span<const double> i, std::span<const double> j, bool bounded);
  long double operate(const Step& step, bool bounded);
  template <class Real>
  long double rounded(long double value, bool bounded);

  Arithmetic arithmetic_;
  std::vector<Step> steps_;
  std::vector<int> result_places_;  // -1 where a row receives nothing
  int kept_place_ = -1;
  bool has_lost_constant_ = false;  // or a factor of 0 that was typed
  Emulator* reference_ = nullptr;
  std::vector<Result> results_;
  bool left_range_ = false;
};

// How far underflow and overflow have moved what one row receives, channel by channel.
class RangeLoss {
 public:
  RangeLoss(int channels, Reduce reduce, bool single) : channels_(channels), reduce_(reduce), single_(single) {}

  void add(int channel, Emulator::Result term);

  // Whether some channel is off by more than rounding.
  bool matters() const;

  // Whether some channel has no digit left.
  bool is_total() const;

  // Whether in some channel this loss matters, and the other is much smaller.
  bool exceeds(const RangeLoss& other) const;

 private:
  struct Channel {
    long double error = 0;
    long double size = 0;
    std::optional<Emulator::Result> extreme;
  };

  long double share(const Channel& channel) const;
  long double tolerance() const;

  std::vector<Channel> channels_;
  Reduce reduce_;
  bool single_;
};

}  // namespace everypair::detail
