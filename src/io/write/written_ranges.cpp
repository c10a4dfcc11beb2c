// The list of written ranges gathers on the root; the ranks share the reading back.
#include "everypair/io/write/written_ranges.hpp"

#include <algorithm>
#include <future>

#include "everypair/core/clock.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kNumbersPerRange = 3;

// A job that runs at the speed of its disk would else spend whole queue slots reading what earlier ones wrote.
constexpr double kMostSecondsOfChecking = 60;

// The newest ranges come first, since a crash is likeliest to have harmed those.
bool share_is_intact(std::span<const std::uint64_t> numbers, const File& file, const Ranks& ranks) {
  const Stopwatch clock;
  std::vector<std::byte> bytes;
  for (std::int64_t k = std::ssize(numbers) / kNumbersPerRange - 1 - ranks.rank();
       k >= 0 && clock.seconds() < kMostSecondsOfChecking; k -= ranks.size()) {
    const auto range = numbers.subspan(k * kNumbersPerRange);
    bytes.resize(range[1]);
    if (!file.read_at(static_cast<std::int64_t>(range[0]), bytes) || checksum(bytes) != range[2]) return false;
  }
  return true;
}

}  // namespace

// The checksum takes less time than the write, and the rank's other cores have nothing to do meanwhile.
void WrittenRanges::add(std::int64_t offset, std::span<const std::byte> bytes, const std::function<void()>& put) {
  constexpr std::size_t kWorthAThread = 1 << 20;
  const auto when = bytes.size() < kWorthAThread ? std::launch::deferred : std::launch::async;
  std::future<std::uint64_t> sum = std::async(when, [bytes] { return checksum(bytes); });
  put();
  numbers_.insert(numbers_.end(), {static_cast<std::uint64_t>(offset), bytes.size(), sum.get()});
}

State WrittenRanges::save() {
  ranks_.to_root({{"written", Array(std::exchange(numbers_, {}))}}, [&](const State& message) {
    const auto more = entry(message, "written").as<std::uint64_t>();
    numbers_.insert(numbers_.end(), more.begin(), more.end());
  });
  return {{"written", Array(numbers_)}};
}

bool WrittenRanges::restore(const State& saved, const File& file) {
  const auto numbers = entry(saved, "written").as<const std::uint64_t>();
  if (ranks_.is_root()) numbers_.assign(numbers.begin(), numbers.end());
  int intact = 0;
  ranks_.agree([&] { intact = share_is_intact(numbers, file, ranks_) ? 1 : 0; });
  return std::ranges::min(ranks_.gather(intact)) == 1;
}

}  // namespace everypair::detail
