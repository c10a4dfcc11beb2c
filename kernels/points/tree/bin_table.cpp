// Values ascend with sums, and sums with their bits, so bisection finds each edge's sum exactly.
#include "everypair/kernels/points/tree/bin_table.hpp"

#include <cmath>

namespace everypair::detail::points {

double least_sum_reaching(const Distance& distance, double value) {
  std::int64_t low = 0;
  for (auto high = std::bit_cast<std::int64_t>(kNoSum); low < high;) {
    const std::int64_t middle = low + (high - low) / 2;
    if (distance.value_of(std::bit_cast<double>(middle)) >= value) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return std::bit_cast<double>(low);
}

// The cells span the ends that are above 0. The first also takes all sums below them.
BinTable::BinTable(const Distance& distance, std::span<const double> edges) : first_slots_(kCells) {
  for (const double edge : edges.first(edges.size() - 1)) ends_.push_back(least_sum_reaching(distance, edge));
  ends_.push_back(least_sum_reaching(distance, std::nextafter(edges.back(), HUGE_VAL)));
  const auto top = std::bit_cast<std::int64_t>(ends_.back());
  ends_.push_back(HUGE_VAL);
  origin_ = std::min(std::bit_cast<std::int64_t>(*std::ranges::upper_bound(ends_, 0.0)), top);
  while ((top - origin_) >> shift_ >= kCells - 1) ++shift_;
  first_slots_[0] = static_cast<std::uint16_t>(std::ranges::upper_bound(ends_, 0.0) - ends_.begin());
  for (std::int64_t cell = 1; cell < kCells; ++cell) {
    const auto sum = std::bit_cast<double>(origin_ + std::min(cell << shift_, top - origin_));
    std::uint16_t slot = first_slots_[cell - 1];
    while (sum >= ends_[slot]) ++slot;
    first_slots_[cell] = slot;
  }
}

BinTable::Lookup BinTable::lookup_on(const Device& device, std::vector<Array>& kept) const {
  const auto copy_of = [&]<class T>(const std::vector<T>& values) {
    const Array copy = device.upload("points::bin_table", Array::borrow(values.data(), std::ssize(values)));
    return kept.emplace_back(copy).data_if<T>();
  };
  return {copy_of(ends_), copy_of(first_slots_), origin_, shift_};
}

}  // namespace everypair::detail::points
