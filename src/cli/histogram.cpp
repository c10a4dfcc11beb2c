// everypair histogram: how many pairs lie at each distance, drawn as bars on a terminal.
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "everypair/cli/search_command.hpp"

namespace everypair::detail {
namespace {

constexpr SearchTraits kHistogramTraits{.bins = true};

int terminal_columns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Leaves out the empty bins at both ends. A bin that holds anything gets a mark.
bool draw_bars(const Result& result) {
  const auto counts = result.columns[1].as<const std::int64_t>();
  const std::int64_t most = *std::ranges::max_element(counts);
  if (most == 0) return false;
  std::size_t first = 0;
  std::size_t last = counts.size() - 1;
  while (counts[first] == 0) ++first;
  while (counts[last] == 0) --last;

  const Array& bins = result.columns[0];
  const int count_width = std::max(static_cast<int>(fmt::formatted_size("{}", most)), 5);
  const int room = std::max(terminal_columns() - count_width - 15, 10);
  fmt::print("{:>10}  {:>{}}\n", result.shape.fields[0].name, "count", count_width);
  for (std::size_t bin = first; bin <= last; ++bin) {
    const std::string name =
        bins.type() == Type::f64 ? fmt::format("{:.5g}", bins.as<const double>()[bin]) : std::to_string(bin);
    const double share = static_cast<double>(counts[bin]) / static_cast<double>(most);
    const std::string bar(static_cast<std::size_t>(std::ceil(share * room)), '#');
    fmt::print("{:>10}  {:>{}}{}{}\n", name, counts[bin], count_width, bar.empty() ? "" : "  ", bar);
  }
  return true;
}

void run_histogram(Run& run) {
  SearchTask read = read_search_task(run, kHistogramTraits);
  read.task.make_job = [&](const Context& context) {
    return make_histogram_job(context, read.comparison, read.request);
  };
  // Under a launcher, standard output is a terminal of the launcher's own, wherever it leads.
  if (!run.arguments().has("-o") && !read.comparison.weight && run.ranks().size() == 1 && isatty(STDOUT_FILENO) == 1) {
    read.task.draw = draw_bars;
  }
  perform(run, std::move(read.task));
}

}  // namespace

Command histogram_command() {
  return search_command(
      {"histogram",
       "How many pairs lie at each distance; bars on a terminal.",
       "everypair histogram inputs/codes.txt",
       {{"--edges", "LIST", "For points, the bins: 0,0.5,4, lin:START:STOP:BINS or log:START:STOP:BINS."},
        {"--weight", "FORMULA", "For points, also the sums of this pair formula over each bin's pairs."},
        {"--bins", "N", "For a similarity of bits, the number of equal bins from 0 to 1 (default 100)."}},
       run_histogram},
      kHistogramTraits);
}

}  // namespace everypair::detail
