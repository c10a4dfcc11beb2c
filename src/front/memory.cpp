// Free memory, as Linux, the job's control group and the process's limits give it.
#include "everypair/front/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>

#include "everypair/core/amounts.hpp"
#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

// The number after the word `key` in a file, or its first word where `key` is empty.
double number_in(const std::filesystem::path& path, const std::string& key, double otherwise) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  double number = 0;
  return file >> number ? number : otherwise;
}

// Slurm and containers set their limit on the process's group or one above it. Cached files give way, so only
// anonymous memory counts as used.
double free_in_control_groups() {
  double least = kNoLimit;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path top = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find(':', line.find(':') + 1) + 2);;
         group = group.parent_path()) {
      const double limit = number_in(top / group / (unified ? "memory.max" : "memory.limit_in_bytes"), "", kNoLimit);
      least = std::min(least, limit - number_in(top / group / "memory.stat", unified ? "anon" : "total_rss", 0));
      if (group == group.parent_path()) break;
    }
  }
  return least;
}

double free_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kNoLimit;
  return static_cast<double>(limit.rlim_cur) - 1024 * number_in("/proc/self/status", "VmSize:", 0);
}

void check_room(const char* memory, std::int64_t needed, double available) {
  if (static_cast<double>(needed) <= available) return;
  refuse("the job needs {} of {} a rank, and {} is free for each", show_bytes(static_cast<double>(needed)), memory,
         show_bytes(std::max(available, 0.0)));
}

}  // namespace

std::int64_t resident_bytes() { return static_cast<std::int64_t>(1024 * number_in("/proc/self/status", "VmRSS:", 0)); }

std::int64_t peak_resident_bytes() {
  return static_cast<std::int64_t>(1024 * number_in("/proc/self/status", "VmHWM:", 0));
}

std::int64_t parse_size(const std::string& text, const std::string& what) {
  double amount = 0;
  std::string unit = std::from_chars(text.data(), text.data() + text.size(), amount).ptr;
  std::erase(unit, ' ');
  for (char& letter : unit) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit.front()) + 1;
  const std::string rest = unit.substr(power > 0 ? 1 : 0);
  const double bytes = amount * std::pow(rest == "b" ? 1000 : 1024, power);
  const bool is_unit = rest.empty() || rest == "b" || (power > 0 && (rest == "i" || rest == "ib"));
  if (!is_unit || !(bytes >= 1)) refuse("{} needs a size such as 500M or 8G, not '{}'", what, text);
  return static_cast<std::int64_t>(std::min(bytes, 0x1p62));
}

double free_memory(const Placement& placement) {
  const double on_node =
      std::min(1024 * number_in("/proc/meminfo", "MemAvailable:", kNoLimit), free_in_control_groups());
  return std::min(on_node / placement.ranks_on_node, free_address_space());
}

void check_memory(const Needs& needs, const Placement& placement, const Gpu& gpu) {
  check_room("memory", needs.host, free_memory(placement));
  if (gpu.name.empty()) return;
  check_room("GPU memory", needs.device, static_cast<double>(gpu.free_bytes) / placement.ranks_on_gpu);
}

}  // namespace everypair::detail
