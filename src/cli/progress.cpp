// Progress on standard error.
#include "everypair/cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "everypair/cli/units.hpp"

namespace everypair::detail {
namespace {

constexpr const char* kEraseLine = "\r\033[K";
constexpr double kFirstOnTerminal = 0.5;
constexpr double kFirstInLog = 5;
constexpr double kLongestSilence = 60;

}  // namespace

ProgressLine::ProgressLine(double pairs, std::string unit)
    : pairs_(pairs),
      unit_(std::move(unit)),
      terminal_(isatty(STDERR_FILENO) != 0),
      next_(terminal_ ? kFirstOnTerminal : kFirstInLog) {}

ProgressLine::~ProgressLine() {
  if (terminal_ && shown_) std::fputs(kEraseLine, stderr);
}

void ProgressLine::show(const Progress& progress) {
  if (progress.seconds < next_ || progress.done <= progress.resumed) return;
  const double speed = (progress.done - progress.resumed) / (progress.seconds - progress.began);
  const std::string line = fmt::format("everypair: {:.1f}% done, {:.3g} {}/s, {} left", 100 * progress.done,
                                       speed * pairs_, unit_, show_seconds((1 - progress.done) / speed));
  std::fputs((terminal_ ? kEraseLine + line : line + '\n').c_str(), stderr);
  if (!terminal_) next_ = progress.seconds + std::min(progress.seconds, kLongestSilence);
  shown_ = true;
}

}  // namespace everypair::detail
