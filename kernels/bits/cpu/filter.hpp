// Tests a whole run against thresholds at once, so that only hits reach scalar code.
#pragma once
#include <bit>
#include <limits>

#include "everypair/kernels/bits/cpu/run_scores.hpp"

namespace everypair::detail::cpu_bits {

// A bit for each column of a block.
struct Columns {
  static constexpr int kWords = kBlock / 64;
  std::array<std::uint64_t, kWords> words;

  bool any() const {
    std::uint64_t all = 0;
    for (const std::uint64_t word : words) all |= word;
    return all != 0;
  }

  int count() const {
    int ones = 0;
    for (const std::uint64_t word : words) ones += std::popcount(word);
    return ones;
  }

  void keep(int from, int to) {
    const auto below = [](int end) {
      return end >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << std::max(end, 0)) - 1;
    };
    for (int word = 0; word < kWords; ++word) words[word] &= below(to - 64 * word) & ~below(from - 64 * word);
  }

  template <class Action>
  void each(const Action& action) const {
    unsigned filled = 0;  // spares a branch for each empty word
    for (int word = 0; word < kWords; ++word) filled |= unsigned{words[word] != 0} << word;
    for (; filled != 0; filled &= filled - 1) {
      const int word = std::countr_zero(filled);
      for (std::uint64_t rest = words[word]; rest != 0; rest &= rest - 1) action(64 * word + std::countr_zero(rest));
    }
  }

  template <class Test>
  void keep_if(const Test& passes) {
    Columns(*this).each([&](int k) { words[k / 64] ^= std::uint64_t{!passes(k)} << k % 64; });
  }
};

// A threshold is given in the lanes' own type. Nothing passes a threshold of 0. For Hamming and SNP, exactly the
// distances below the threshold pass. For a similarity it is t = 1 - least_share of its TverskyBound, in fixed point
// and rounded up, so a few more pass than should. Where the bound's weights are equal, the test is d <= t (|a| + |b|).
template <class Distance>
class Filter {
 public:
  explicit Filter(const BitPairs& pairs) : pairs_(pairs) {}

  // For the scores below `end`.
  Distance threshold(Score end) const {
    if (sizeof(Distance) == 1 || !similarity_ || end == 0) return static_cast<Distance>(std::min<Score>(end, kMost));
    const double q = std::min(static_cast<double>(end) * score_unit_, 1.0);
    const double share = squared_ ? q : q / (q + (bound_.alpha + bound_.beta) * (1 - q));
    return static_cast<Distance>(std::min<double>(share * (kMost + 1.0) + 2, kMost));
  }

  // `threshold_of(k)` is the threshold of the run's column k.
  template <class ThresholdOf>
  EVERYPAIR_FUNCTION Columns passing(const Run<Distance>& run, const ThresholdOf& threshold_of) const {
    PerColumn<std::uint8_t> stopped;
    if (sizeof(Distance) > 1 && squared_) {
      stop_by_cosine(run, threshold_of, stopped);
    } else if (sizeof(Distance) > 1 && skew_ != 0) {
      stop_with_unequal_weights(run, threshold_of, stopped);
    } else if (sizeof(Distance) > 1 && run.weights != nullptr) {
      using Wide = std::conditional_t<sizeof(Distance) == 4, std::uint64_t, std::uint32_t>;
      for (int k = 0; k < kBlock; ++k) {
        const Distance threshold = threshold_of(k);
        const Distance weights = (*run.weights)[k] + run.weight + 1;
        const auto most = static_cast<Distance>(Wide{weights} * threshold >> std::numeric_limits<Distance>::digits);
        stopped[k] = run.distances[k] >= static_cast<Distance>(most + std::min<Distance>(threshold, 1)) ? 255 : 0;
      }
    } else {
      for (int k = 0; k < kBlock; ++k) stopped[k] = run.distances[k] >= threshold_of(k) ? 255 : 0;
    }
    Columns columns;
    for (int word = 0; word < Columns::kWords; ++word) columns.words[word] = ~flags_to_bits(&stopped[64 * word]);
    if (run.to - run.from < kBlock) columns.keep(run.from, run.to);
    return columns;
  }

  // Leaves those that pass the job's limit, of the columns that passed a threshold no wider than its.
  void confirm(const Run<Distance>& run, Columns& columns) const {
    if (similarity_) {
      with_scores(pairs_, run, [&](const auto scores) {
        columns.keep_if([&, most = pairs_.max_score](int k) { return scores.within(k, most); });
      });
    }
    if (!pairs_.admits_all()) columns.keep_if([&](int k) { return pairs_.admits(run.row, run.first + k); });
  }

  // Where many pass, a vector loop leaves out those of the row's own group. For rows in their own order.
  EVERYPAIR_FUNCTION void drop_own_group(const Run<Distance>& run, Columns& columns) const {
    constexpr int kMany = 8;
    if (pairs_.skips.input_groups != nullptr && columns.count() >= kMany) compare_groups(run, columns);
  }

  EVERYPAIR_FUNCTION Columns within_limit(const Run<Distance>& run) const {
    Columns columns = passing(run, [threshold = limit_](int) { return threshold; });
    if (columns.any()) confirm(run, columns);
    return columns;
  }

 private:
  static constexpr Distance kMost = std::numeric_limits<Distance>::max();

  using Real = std::conditional_t<sizeof(Distance) == 4, double, float>;

  __attribute__((noinline)) void compare_groups(const Run<Distance>& run, Columns& columns) const {
    const Skips skips = pairs_.skips;
    const std::int64_t own = skips.query_groups[run.row];
    const std::int64_t* const groups = skips.input_groups + run.first;
    PerColumn<std::uint8_t> shared{};
    for (int k = 0, end = run.to; k < end; ++k) shared[k] = skips.share_a_group(groups[k] ^ own) ? 255 : 0;
    for (int word = 0; word < Columns::kWords; ++word) columns.words[word] &= ~flags_to_bits(&shared[64 * word]);
  }

  // The cosine's bound is loose where the similarity is low, so its threshold is t = 1 - its square, and the test
  // (2c)^2 >= 4 (1 - t) |a| |b|. Rounding costs far less than the threshold's last unit.
  template <class ThresholdOf>
  void stop_by_cosine(const Run<Distance>& run, const ThresholdOf& threshold_of,
                      PerColumn<std::uint8_t>& stopped) const {
    const auto a = static_cast<Real>(run.weight);
    for (int k = 0; k < kBlock; ++k) {
      const auto b = static_cast<Real>((*run.weights)[k]);
      const Real twice = a + b - static_cast<Real>(run.distances[k]);
      const Real least =
          static_cast<Real>(static_cast<Distance>(kMost - threshold_of(k))) * (4 * a / (Real{kMost} + 1));
      stopped[k] = static_cast<int>(twice * twice < least * b) | static_cast<int>(threshold_of(k) == 0) ? 255 : 0;
    }
  }

  // d + s <= t (|a| + |b| + s), with s = skew (|a| - |b|). Rounding costs far less than a quarter.
  template <class ThresholdOf>
  void stop_with_unequal_weights(const Run<Distance>& run, const ThresholdOf& threshold_of,
                                 PerColumn<std::uint8_t>& stopped) const {
    const auto a = static_cast<Real>(run.weight);
    const auto skew = static_cast<Real>(skew_);
    for (int k = 0; k < kBlock; ++k) {
      const auto b = static_cast<Real>((*run.weights)[k]);
      const Real share = (static_cast<Real>(threshold_of(k)) + 1) / (Real{kMost} + 1);
      const Real most = share * (a + b + skew * (a - b)) - skew * (a - b) + Real{0.25};
      stopped[k] = static_cast<int>(static_cast<Real>(run.distances[k]) > most) | static_cast<int>(threshold_of(k) == 0)
                       ? 255
                       : 0;
    }
  }

  const BitPairs& pairs_;
  bool similarity_ = pairs_.scale.has_fractions();  // never in lanes of a byte
  bool squared_ = pairs_.scale.is_squared();
  TverskyBound bound_ = bound_of(pairs_);
  double skew_ = similarity_ ? 2 * bound_.row_share() - 1 : 0;
  double score_unit_ = 1 / static_cast<double>(Score{1} << pairs_.scale.fraction_bits());
  Distance limit_ = threshold(pairs_.max_score + 1);
};

}  // namespace everypair::detail::cpu_bits
