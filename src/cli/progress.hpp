// Shows how far a sweep has come.
#pragma once
#include <string>

#include "everypair/sweep/sweep.hpp"

namespace everypair::detail {

// One line that rewrites itself on a terminal; in a log, plain lines that grow rarer.
class ProgressLine {
 public:
  ProgressLine(double pairs, std::string unit);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const Progress& progress);

 private:
  double pairs_;
  std::string unit_;
  bool terminal_;
  bool shown_ = false;
  double next_;
};

}  // namespace everypair::detail
