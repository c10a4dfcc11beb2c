// The greatest of many doubles, and their logsumexp, with bits that do not depend on order or grouping.
#pragma once
#include "everypair/kernels/math/functions.hpp"
#include "everypair/kernels/merge/bins.hpp"

namespace everypair::detail {

// -0 is below +0, and any NaN above everything. All-zero bytes are minus infinity.
class Peak {
 public:
  EVERYPAIR_FUNCTION void add(double term) {
    const std::uint64_t bits = (bits_of(term) & ~kSignBit) > kInfinityBits ? kNanBits : bits_of(term);
    Peak single;
    single.key_ = ((bits & kSignBit) != 0 ? ~bits : bits | kSignBit) - kLowest;
    merge(single);
  }

  EVERYPAIR_FUNCTION void merge(Peak other) { key_ = other.key_ > key_ ? other.key_ : key_; }

  EVERYPAIR_FUNCTION double value() const {
    const std::uint64_t ordered = key_ + kLowest;
    return double_of((ordered & kSignBit) != 0 ? ordered & ~kSignBit : ~ordered);
  }

  EVERYPAIR_FUNCTION bool valid() const {
    return key_ <= (kInfinityBits | kSignBit) - kLowest || key_ == (kNanBits | kSignBit) - kLowest;
  }

 private:
  static constexpr std::uint64_t kLowest = ~(kInfinityBits | kSignBit);

  std::uint64_t key_ = 0;
};

// Adds exp(x - 40 k ln 2) into Bins, k bins up. Rescaling by a running maximum would depend on the order.
class LogSum {
 public:
  EVERYPAIR_FUNCTION void add(double term) {
    peak_.add(term);
    if (!(math::abs(term) < 2 * kHuge)) return;
    const Power power = power_of(term);
    bins_.add(power.factor, power.shift);
  }

  EVERYPAIR_FUNCTION void merge(const LogSum& other) {
    peak_.merge(other.peak_);
    bins_.merge(other.bins_);
  }

  EVERYPAIR_FUNCTION double value() const {
    const double peak = peak_.value();
    if (!(math::abs(peak) < kHuge)) return peak;
    const Power power = power_of(peak);
    return peak + math::log(bins_.value(power.shift) / power.factor);
  }

  EVERYPAIR_FUNCTION bool valid() const {
    if (!peak_.valid() || !bins_.valid(Bins::kMostShift)) return false;
    return !(math::abs(peak_.value()) < kHuge) || bins_.near(power_of(peak_.value()).shift);
  }

 private:
  // From here on, the logarithm of any number of terms is less than half a unit in the peak's last place.
  static constexpr double kHuge = 0x1p58;

  struct Power {
    double factor;
    std::int64_t shift;
  };

  EVERYPAIR_FUNCTION static Power power_of(double term) {
    constexpr double kLn2 = 0x1.62e42fefa39efp-1;
    constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56;
    constexpr double kBin = Bins::kWidth * kLn2;
    const double bin_rest = math::fma(double{Bins::kWidth}, kLn2, -kBin) + Bins::kWidth * kLn2Rest;
    const double bins = math::round(term * (1 / kBin));
    const double rest = math::fma(-bins, bin_rest, math::fma(-bins, kBin, term));
    return {math::exp(rest), static_cast<std::int64_t>(bins) + Bins::kMostShift / 2};
  }

  Peak peak_;
  Bins bins_;
};

}  // namespace everypair::detail
