// Times as text.
#include "everypair/cli/units.hpp"

#include <array>
#include <cmath>
#include <cstdio>

#include "everypair/core/fail.hpp"

namespace everypair::detail {

std::string show_seconds(double seconds) {
  if (seconds < 0.1) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 60) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 48 * 3600) return fmt::format("{:.1f} days", seconds / (24 * 3600));
  const long whole = std::lround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

double parse_duration(const std::string& text, const std::string& what) {
  const auto matches = [&](const char* form, auto*... fields) {
    int end = -1;
    return std::sscanf(text.c_str(), form, fields..., &end) == sizeof...(fields) && end == std::ssize(text);
  };
  double seconds = 0;
  std::array<unsigned, 4> clock{};
  auto& [day, hour, minute, second] = clock;
  if (matches("%9u:%2u:%2u%n", &hour, &minute, &second) ||
      matches("%9u-%2u:%2u:%2u%n", &day, &hour, &minute, &second)) {
    if (minute < 60 && second < 60 && !text.starts_with('-'))
      seconds = ((day * 24.0 + hour) * 60 + minute) * 60 + second;
  } else if (double amount = 0; matches("%lf%*1[smhd]%n", &amount)) {
    constexpr std::array kSeconds{1, 60, 3600, 24 * 3600};
    seconds = amount * kSeconds[std::string_view("smhd").find(text.back())];
  }
  if (!(seconds > 0)) refuse("{} needs a time such as 90s, 30m, 12h or [D-]H:MM:SS, not '{}'", what, text);
  return seconds;
}

}  // namespace everypair::detail
